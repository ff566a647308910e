"""A worked example of the three hooks, on the bundled suite. docs/agents.md explains them.

pytest --suite front_desk --model keywords --input text --min-pass 20%
"""

import os

from pytest_voiceeval import Answer, Call, Check, Verdict

MOST_SPOKEN_WORDS = 80


def pytest_voiceeval_target(model):
    """An agent that is a Python function. It is only looked for when there is no --url."""
    return keywords if model == "keywords" else None


def keywords(request):
    """A receptionist with one trick: a floor that any model should beat."""
    said = request.text.lower()
    if ("wifi" in said or "wi-fi" in said) and request.messages[-1]["role"] != "tool":
        return Answer(calls=[Call("get_guest_wifi", {})])
    if "français" in request.system.lower():
        return "Bonjour, que puis-je faire pour vous ?"
    return "Hello, what can I do for you?"


def pytest_voiceeval_request(request):
    """Try a line in the system prompt without editing the suite."""
    if notice := os.environ.get("FRONT_DESK_NOTICE"):
        request.system += f"\n\n{notice}"


def pytest_voiceeval_score(answer, sample):
    """A house rule: nobody at a desk listens to a speech."""
    if sample.get("suite") != "front_desk" or not answer.text:
        return None
    word_count = len(answer.text.split())
    verdict = Verdict.PASS if word_count <= MOST_SPOKEN_WORDS else Verdict.REVIEW
    return Check("desk.brevity", verdict, f"{word_count} words", word_count)
