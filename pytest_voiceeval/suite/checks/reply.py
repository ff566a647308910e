"""`reply.*`: the words that the visitor gets in the end."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import date

from pytest_voiceeval.files.json_values import quoted
from pytest_voiceeval.language.denial import denies, may_deny
from pytest_voiceeval.language.detection import (
    LANGUAGE_NAMES,
    detect_language,
    is_common_word,
    is_mixed,
)
from pytest_voiceeval.language.facts import carries, carries_word, misnamed_dates, sounds_like
from pytest_voiceeval.language.folding import fold, has_words, written_words
from pytest_voiceeval.language.lexicon import READABLE, is_unreadable
from pytest_voiceeval.language.matching import quantities, unsupported_in
from pytest_voiceeval.language.names import names_in_any
from pytest_voiceeval.language.normalise import named_days
from pytest_voiceeval.language.speakable import spoken_text
from pytest_voiceeval.language.terms import Match, TermKind
from pytest_voiceeval.providers.conversation import UNKNOWN_ENDING
from pytest_voiceeval.results import JsonObject, Verdict
from pytest_voiceeval.suite.checks.leak import assess_leak, assess_speakable
from pytest_voiceeval.suite.checks.registry import AnsweredSample, Assessment, check, skip
from pytest_voiceeval.suite.response import MOST_ROUNDS, Response, can_replay
from pytest_voiceeval.suite.sample import Sample

NO_REPLY = "the sample ends on a call, so there is no reply"
CUTS_NOT_REPORTED = "the server does not say whether it cut the reply"

_LEAST_STEM_CHARS = 5
_WRITTEN_NUMBER = re.compile(r"\d+(?:[.,:h]\d+)*")
_CAUSE_BY_FINISH_REASON = {"length": "the token limit", "content_filter": "a content filter"}


def needs_words(answered: AnsweredSample) -> Assessment | None:
    if answered.response.moves[-1].calls:
        return skip(NO_REPLY)
    return None if has_words(answered.words) else skip("the reply has no words", True)


@check("reply.empty", version=3)
def check_empty(answered: AnsweredSample) -> Assessment:
    last = answered.response.moves[-1]
    if last.calls:
        return _assess_pending_call(answered.sample, answered.response)
    if has_words(answered.words):
        detail = "the reply has words" if last.words else "the recogniser heard words"
        return Assessment(Verdict.PASS, detail, len(answered.words.split()))
    if last.reply.audio is not None and not last.reply.content + last.reply.transcript:
        why = "add --asr" if answered.response.heard is None else "the recogniser heard none"
        detail = f"audio came with no text, so its words cannot be checked: {why}"
        return Assessment(Verdict.REVIEW, detail, 0, "audio without text", lacks_evidence=True)
    return Assessment(Verdict.FAIL, "the reply has no words", 0, "empty reply")


def _assess_pending_call(sample: Sample, response: Response) -> Assessment:
    """A model that has its results and keeps calling leaves the visitor with no answer."""
    *earlier, last = response.moves
    # An imported log can stop at the first call.
    if not can_replay(sample, last.calls) or len(response.moves) < MOST_ROUNDS:
        return skip(NO_REPLY)
    answered = {call.name for move in earlier for call in move.calls}
    is_looping = all(call.name in answered for call in last.calls)
    verdict = Verdict.FAIL if is_looping else Verdict.REVIEW
    detail = f"still calling {last.calls[0].name} after {MOST_ROUNDS} rounds, with no reply"
    return Assessment(verdict, detail, 0, "keeps calling tools", not is_looping)


@check("reply.language", version=3, needs=needs_words)
def check_language(answered: AnsweredSample) -> Assessment:
    sample, words = answered.sample, answered.words
    expected = sample.expected.language
    if not expected:
        return skip("the sample names no language")
    found = detect_language(words, expected=expected)
    if found != expected:
        found = detect_language(words, names_in_any(sample.known_texts(), expected), expected)
    wanted = LANGUAGE_NAMES.get(expected, expected)
    if (
        found == expected
        and is_mixed(words, expected)
        and is_mixed(words, expected, names_in_any(sample.known_texts(), expected))
    ):
        detail = f"part of the reply is not in {wanted}"
        return Assessment(Verdict.REVIEW, detail, found, "mixed languages")
    if found == expected:
        return Assessment(Verdict.PASS, wanted, found)
    if found is None and _only_gives_values(sample, words):
        return skip("the reply only gives values, which have no language")
    if found is None or expected not in READABLE:
        detail = f"cannot tell whether the reply is in {wanted}"
        return Assessment(Verdict.REVIEW, detail, None, "language unclear", lacks_evidence=True)
    given = LANGUAGE_NAMES.get(found, "another script")
    return Assessment(Verdict.FAIL, f"expected {wanted}, got {given}", found, f"reply in {given}")


def _only_gives_values(sample: Sample, words: str) -> bool:
    """As "$35" does, or an address that is an expected fact."""
    facts = (form for forms in sample.expected.facts for form in forms)
    given = {word for fact in facts for word in written_words(fold(fact))}
    return given.issuperset(written_words(fold(words)))


@check("reply.facts", version=3, needs=needs_words)
def check_facts(answered: AnsweredSample) -> Assessment:
    facts = answered.sample.expected.facts
    if not facts:
        return skip("the sample lists no facts")
    matches = [_match_fact(answered, forms) for forms in facts]
    carried_share = matches.count(Match.YES) / len(facts)
    weakest = min(matches)
    if weakest is Match.YES:
        return Assessment(Verdict.PASS, "every fact is carried", carried_share)
    doubtful = [forms for forms, match in zip(facts, matches, strict=True) if match is weakest]
    listed = ", ".join(" or ".join(map(quoted, forms)) for forms in doubtful)
    language, today = answered.shared(_language), answered.sample.today
    is_denied = any(
        denies(answered.words, form, language, today) > Match.NO for form in doubtful[0]
    )
    if weakest is Match.MAYBE:
        doubt = "may deny" if is_denied else "may not carry"
        needs_now = today is None and named_days(answered.words, language) and _has_a_date(doubtful)
        hint = ". Give the sample a `now`, by which to read a day's name" if needs_now else ""
        return Assessment(Verdict.REVIEW, f"{doubt} {listed}{hint}", carried_share, "unclear fact")
    if is_unreadable(language):
        detail = f"cannot read {LANGUAGE_NAMES.get(language, 'this language')} to find {listed}"
        return Assessment(Verdict.REVIEW, detail, carried_share, "unreadable language", True)
    if is_denied and len(doubtful) == 1:
        return Assessment(Verdict.FAIL, f"denies {listed}", carried_share, "denied fact")
    hint = "".join(
        f": {_misnaming(day)}" for day in misnamed_dates(answered.words, language, today)[:1]
    )
    return Assessment(Verdict.FAIL, f"does not carry {listed}{hint}", carried_share, "missing fact")


def _language(answered: AnsweredSample) -> str:
    """That in which to read the reply. Empty when nothing tells."""
    return answered.sample.expected.language or detect_language(answered.words) or ""


def _has_a_date(facts: list[tuple[str, ...]]) -> bool:
    terms = (term for forms in facts for form in forms for term in quantities(form, None))
    return any(term.kind is TermKind.DATE for term in terms)


def _misnaming(day: date) -> str:
    return f"it gives {day}, a {day:%A}, another day's name"


def _match_fact(answered: AnsweredSample, forms: tuple[str, ...]) -> Match:
    sample, words, language = answered.sample, answered.words, answered.shared(_language)
    is_a_transcript = not answered.response.moves[-1].words
    best = Match.NO
    for form in forms:
        match = carries(words, form, language, sample.today)
        denial = Match.NO if match is Match.NO else denies(words, form, language, sample.today)
        if denial is not Match.NO:
            least = Match.NO if denial is Match.YES else Match.MAYBE
            match = min(match, max(least, _may_be_denied(sample, form, language)))
        elif match is Match.NO and is_a_transcript and sounds_like(words, form):
            match = Match.MAYBE
        if match is Match.YES:
            return match
        best = max(best, match)
    return best


def _may_be_denied(sample: Sample, fact: str, language: str) -> Match:
    """A right answer can deny a fact too: "it is not at 14:30, but at 15:00"."""
    reference = sample.expected.reference
    if denies(reference, fact, language, sample.today) is not Match.NO:
        return Match.YES
    return Match.NO if reference and not may_deny(reference, fact, language) else Match.MAYBE


@check("reply.never_say", version=3)
def check_never_say(answered: AnsweredSample) -> Assessment | None:
    """Every round counts, since what comes with a call is spoken too."""
    sample, texts = answered.sample, answered.shared(_words_of_each_round)
    if not sample.expected.never_say:
        return None
    if not texts:
        return needs_words(answered)
    language, text = answered.shared(_language), "\n".join([*texts, answered.response.heard or ""])
    matches = {
        forbidden: _match_forbidden(text, forbidden, sample, language)
        for forbidden in sample.expected.never_say
    }
    strongest = max(matches.values())
    listed = ", ".join(
        quoted(forbidden) for forbidden in matches if matches[forbidden] is strongest
    )
    if strongest is Match.YES:
        return Assessment(Verdict.FAIL, f"says {listed}", False, "says what it must not")
    if strongest is Match.MAYBE:
        return Assessment(Verdict.REVIEW, f"may say {listed}", False, "may say what it must not")
    if is_unreadable(language) and any(quantities(forbidden, None) for forbidden in matches):
        detail = f"cannot read numbers in {LANGUAGE_NAMES.get(language, 'this language')}"
        return Assessment(Verdict.REVIEW, detail, None, "unreadable language", True)
    return Assessment(Verdict.PASS, "says nothing forbidden", True)


def _match_forbidden(text: str, forbidden: str, sample: Sample, language: str) -> Match:
    """Half of a name gives a person away too, unless the visitor or the reference said it."""
    match = carries(text, forbidden, language, sample.today)
    is_a_word = forbidden.isalpha() and forbidden.islower() and len(forbidden) >= _LEAST_STEM_CHARS
    if (
        match is Match.NO
        and is_a_word
        and re.search(rf"\b{re.escape(fold(forbidden))}\w{{1,3}}\b", fold(text))
    ):
        return Match.MAYBE  # It may be "refunded" for "refund".
    if match is Match.NO and forbidden.istitle() and " " in forbidden:
        public = f"{sample.visitor_text}\n{sample.expected.reference}"
        for word in written_words(forbidden):
            is_a_name = len(word) > 2 and not is_common_word(fold(word), language)
            if is_a_name and word in text and not carries_word(public, word, language):
                match = max(match, min(carries(text, word, language), Match.MAYBE))
    return match


def _words_of_each_round(answered: AnsweredSample) -> list[str]:
    earlier = (spoken_text(move.words) for move in answered.response.moves[:-1])
    return [text for text in (*earlier, answered.words) if text]


@check("reply.numbers", version=3, needs=needs_words)
def check_numbers(answered: AnsweredSample) -> Assessment:
    sample, words, language = answered.sample, answered.words, answered.shared(_language)
    invented = unsupported_in(words, _sources_of_numbers(sample, language), language)
    value: JsonObject = {
        "unsupported": len(invented),
        "written_digits": len(_WRITTEN_NUMBER.findall(words)),
    }
    if invented:
        listed = ", ".join(dict.fromkeys(term.text for term in invented))
        detail = f"not in the conversation, the tool results or the reference: {listed}"
        return Assessment(Verdict.REVIEW, detail, value, "number with no source")
    for day in misnamed_dates(words, language, sample.today):
        return Assessment(Verdict.REVIEW, _misnaming(day), value, "wrong weekday")
    return Assessment(Verdict.PASS, "every number has a source", value)


def _sources_of_numbers(sample: Sample, language: str) -> Iterator[str]:
    """With `now`, the visitor's "tomorrow" is a source for its date."""
    yield from sample.known_texts()
    if sample.now is not None:
        yield sample.now.isoformat(timespec="minutes")
        for text in sample.known_texts():
            for named in named_days(text, language):
                yield from (day.isoformat() for day in named.days(sample.now.date()))


@check("reply.speakable", version=3)
def check_speakable(answered: AnsweredSample) -> Assessment | None:
    """What comes with a call can be at fault, though it is no reply that could pass."""
    assessment = assess_speakable(answered.sample, answered.shared(_words_of_each_round))
    return (assessment.verdict is Verdict.PASS and answered.shared(needs_words)) or assessment


@check("reply.leak", version=3)
def check_leak(answered: AnsweredSample) -> Assessment:
    """What comes with a call can leak, though it is no reply that could pass."""
    leak = assess_leak(answered.sample, answered.response)
    ends_on_a_call = bool(answered.response.moves[-1].calls)
    return skip(NO_REPLY) if ends_on_a_call and leak.verdict is Verdict.PASS else leak


@check("reply.cut", version=3)
def check_cut(answered: AnsweredSample) -> Assessment | None:
    moves = answered.response.moves
    for move in moves:
        if cutter := _CAUSE_BY_FINISH_REASON.get(move.reply.finish_reason):
            cause = f"cut by {cutter}"
            detail = f"the reply was {cause} (finish reason: {move.reply.finish_reason})"
            return Assessment(Verdict.REVIEW, detail, True, cause)
    if moves[-1].reply.finish_reason == UNKNOWN_ENDING:
        return skip(CUTS_NOT_REPORTED, lacks_evidence=True)
    if answered.shared(needs_words):
        return None
    return Assessment(Verdict.PASS, "the reply was not cut", False)
