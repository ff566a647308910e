"""A model that is right on every sample of `front_desk`, as far as its server lets it be.

It goes only by what reaches it, so any failure is the fault of the server's handling or of ours.
"""

import re
from functools import cache
from pathlib import Path

from pytest_voiceeval.providers.probing import PROBE_OPENING, PROBE_SENTENCE
from pytest_voiceeval.suite.reading import Suite
from pytest_voiceeval.suite.visitor_audio import as_plain_wav
from tests.chat_server import Say, voice

SUITE = Path(__file__).parents[2] / "suites" / "front_desk"
AT_A_LOSS = "I do not follow."


@cache
def samples():
    suite = Suite(SUITE / "samples.jsonl")
    return [suite.sample(entry) for entry in suite.entries()]


@cache
def _text_by_wav():
    return {as_plain_wav((SUITE / s.visitor_audio).read_bytes()): s.visitor_text for s in samples()}


def words_in(wav):
    return _text_by_wav().get(wav, PROBE_SENTENCE if wav.strip(b"\0")[44:] else "")


def answer(prompt):
    """`prompt` is all that the server's template wrote, with any audio as its words."""
    if PROBE_OPENING in prompt:
        return _answer_probe(prompt)
    possible = [sample for sample in samples() if _is_told(sample, prompt)]
    if not possible:
        return spoken(AT_A_LOSS)
    sample = max(possible, key=lambda one: (len(one.history), len(one.after)))
    calls = sample.expected.calls
    results = [sample.tool_results.get(call.name, ["\0"])[0] for call in calls]
    if all(result in prompt for result in results):
        return spoken(sample.expected.reference)
    if all(sample.tool(call.name).definition["description"] in prompt for call in calls):
        return Say(calls=[(call.name, call.arguments) for call in calls])
    return spoken(AT_A_LOSS)


def spoken(text):
    return Say(text, samples=voice(max(1.0, len(text) / 25)))


def _answer_probe(prompt):
    if "Repeat" in prompt and PROBE_SENTENCE in prompt:
        return spoken(PROBE_SENTENCE)
    if "Call it." in prompt and (tool := re.search(r'"name": "(\w+)"', prompt)):
        return Say(calls=[(tool[1], {})])
    return spoken("Ready.")


def _is_told(sample, prompt):
    told = [sample.system, sample.visitor_text]
    for turn in (*sample.history, *sample.after):
        calls = getattr(turn, "calls", ())
        told += [turn.text, *getattr(turn, "results", ()), *(call.arguments for call in calls)]
    return all(text in prompt for text in told)
