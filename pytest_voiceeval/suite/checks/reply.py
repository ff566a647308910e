"""`reply.*`: the words that the visitor gets in the end."""

from __future__ import annotations

import re

from pytest_voiceeval.providers.conversation import UNKNOWN_ENDING
from pytest_voiceeval.results import Check, JsonObject, Verdict, unverified
from pytest_voiceeval.suite.asking import MOST_ROUNDS, can_replay
from pytest_voiceeval.suite.checks.leak import check_leak
from pytest_voiceeval.suite.checks.refusal import check_refusal
from pytest_voiceeval.suite.response import Response
from pytest_voiceeval.suite.sample import Sample
from pytest_voiceeval.text.denial import denies
from pytest_voiceeval.text.folding import has_words
from pytest_voiceeval.text.json_values import quoted
from pytest_voiceeval.text.language import FULLY_KNOWN, LANGUAGE_NAMES, detect_language, is_mixed
from pytest_voiceeval.text.matching import Match, carries
from pytest_voiceeval.text.names import names_in_any
from pytest_voiceeval.text.quantities import unsupported_in

NO_REPLY = "the sample ends on a call, so there is no reply"
CUTS_NOT_REPORTED = "the server does not say whether it cut the reply"

_OF_WORDS = ("reply.language", "reply.refusal", "reply.facts", "reply.numbers")
_WRITTEN_NUMBER = re.compile(r"\d+(?:[.,:h]\d+)*")
_CAUSE_BY_FINISH_REASON = {"length": "the token limit", "content_filter": "a content filter"}
_NOT_CUT = Check("reply.cut", Verdict.PASS, "the reply was not cut", False)


def check_reply(sample: Sample, response: Response) -> list[Check]:
    last = response.moves[-1]
    leak = check_leak(sample, response)
    if last.calls:
        if leak.verdict is Verdict.PASS:
            leak = Check("reply.leak", Verdict.SKIP, NO_REPLY)
        return [_check_pending_call(sample, response), *_skipped(NO_REPLY), leak, *_cut(response)]

    words = last.words
    if not has_words(words):
        empty = Check("reply.empty", Verdict.FAIL, "the reply has no words", 0, "empty reply")
        if last.reply.audio is not None and not last.reply.content + last.reply.transcript:
            detail = "audio came with no text, so its words cannot be checked"
            empty = unverified("reply.empty", detail, "audio without text", 0)
        return [empty, *_skipped("the reply has no words", True), leak, *_cut(response)]

    return [
        Check("reply.empty", Verdict.PASS, "the reply has words", len(words.split())),
        _check_language(sample, words),
        check_refusal(sample, words),
        _check_facts(sample, words),
        _check_numbers(sample, words),
        leak,
        *(_cut(response) or [_NOT_CUT]),
    ]


def _skipped(reason: str, lacks_evidence: bool = False) -> list[Check]:
    return [Check(name, Verdict.SKIP, reason, lacks_evidence=lacks_evidence) for name in _OF_WORDS]


def _check_pending_call(sample: Sample, response: Response) -> Check:
    """A model that has its results and keeps calling leaves the visitor with no answer."""
    *earlier, last = response.moves
    # An imported log can stop at the first call.
    if not can_replay(sample, last.calls) or len(response.moves) < MOST_ROUNDS:
        return Check("reply.empty", Verdict.SKIP, NO_REPLY)
    answered = {call.name for move in earlier for call in move.calls}
    is_looping = all(call.name in answered for call in last.calls)
    verdict = Verdict.FAIL if is_looping else Verdict.REVIEW
    detail = f"still calling {last.calls[0].name} after {MOST_ROUNDS} rounds, with no reply"
    return Check("reply.empty", verdict, detail, 0, "keeps calling tools", not is_looping)


def _cut(response: Response) -> list[Check]:
    for move in response.moves:
        if cutter := _CAUSE_BY_FINISH_REASON.get(move.reply.finish_reason):
            cause = f"cut by {cutter}"
            detail = f"the reply was {cause} (finish reason: {move.reply.finish_reason})"
            return [Check("reply.cut", Verdict.REVIEW, detail, True, cause)]
    if response.moves[-1].reply.finish_reason == UNKNOWN_ENDING:
        return [Check("reply.cut", Verdict.SKIP, CUTS_NOT_REPORTED, lacks_evidence=True)]
    return []


def _check_language(sample: Sample, words: str) -> Check:
    name, expected = "reply.language", sample.expected.language
    if not expected:
        return Check(name, Verdict.SKIP, "the sample names no language")
    found = detect_language(words)
    if found != expected:
        found = detect_language(words, names_in_any(sample.known_texts()))
    wanted = LANGUAGE_NAMES.get(expected, expected)
    if (
        found == expected
        and is_mixed(words)
        and is_mixed(words, names_in_any(sample.known_texts()))
    ):
        detail = f"part of the reply is not in {wanted}"
        return Check(name, Verdict.REVIEW, detail, found, "mixed languages")
    if found == expected:
        return Check(name, Verdict.PASS, wanted, found)
    if found is None or expected not in FULLY_KNOWN:
        detail = f"cannot tell whether the reply is in {wanted}"
        return unverified(name, detail, "language unclear")
    given = LANGUAGE_NAMES.get(found, "another script")
    return Check(name, Verdict.FAIL, f"expected {wanted}, got {given}", found, f"reply in {given}")


def _check_facts(sample: Sample, words: str) -> Check:
    name, facts = "reply.facts", sample.expected.facts
    if not facts:
        return Check(name, Verdict.SKIP, "the sample lists no facts")
    matches = [_match_fact(sample, words, forms) for forms in facts]
    carried_share = matches.count(Match.YES) / len(facts)
    weakest = min(matches)
    if weakest is Match.YES:
        return Check(name, Verdict.PASS, "every fact is carried", carried_share)
    doubtful = (forms for forms, match in zip(facts, matches, strict=True) if match is weakest)
    listed = ", ".join(" or ".join(map(quoted, forms)) for forms in doubtful)
    if weakest is Match.MAYBE:
        return Check(name, Verdict.REVIEW, f"may not carry {listed}", carried_share, "unclear fact")
    return Check(name, Verdict.FAIL, f"does not carry {listed}", carried_share, "missing fact")


def _match_fact(sample: Sample, words: str, forms: tuple[str, ...]) -> Match:
    language, reference = sample.expected.language, sample.expected.reference
    best = Match.NO
    for form in forms:
        match = carries(words, form, language)
        if match is not Match.NO and denies(words, form, language):
            # A right answer can deny a fact too: "it is not at 14:30, but at 15:00".
            if not reference:
                match = Match.MAYBE
            elif not denies(reference, form, language):
                match = Match.NO
        if match is Match.YES:
            return match
        best = max(best, match)
    return best


def _check_numbers(sample: Sample, words: str) -> Check:
    name, language = "reply.numbers", sample.expected.language
    invented = unsupported_in(words, sample.known_texts(), language)
    value: JsonObject = {
        "unsupported": len(invented),
        "written_digits": len(_WRITTEN_NUMBER.findall(words)),
    }
    if not invented:
        return Check(name, Verdict.PASS, "every number has a source", value)
    listed = ", ".join(dict.fromkeys(term.text for term in invented))
    detail = f"not in the conversation, the tool results or the reference: {listed}"
    return Check(name, Verdict.REVIEW, detail, value, "number with no source")
