"""A fact that is named only to be denied: "it is not at 14:30", "don't call 911"."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import date
from itertools import islice

from pytest_voiceeval.language.facts import carries, inflections
from pytest_voiceeval.language.folding import fold, written_words
from pytest_voiceeval.language.lexicon import Lexicon, lexicon_of
from pytest_voiceeval.language.normalise import named_days, read_terms
from pytest_voiceeval.language.terms import Match, TermKind, align_assuming
from pytest_voiceeval.language.times import as_hour

_CLAUSE_CHARS = 80
_MOST_DENIALS = 20


def denies(text: str, fact: str, language: str | None, today: date | None = None) -> Match:
    """Whether `text` says that `fact` is not so, and nowhere says that it is."""
    lexicon = lexicon_of(language)
    folded = " ".join(fold(text).split())
    if not lexicon.denial_signs.search(folded):
        return Match.NO
    sure = [
        *_denied_after(lexicon.denial, folded, fact, language, today),
        *_denied_before(folded, fact, language, today),
    ]
    doubtful = list(_denied_after(lexicon.doubtful_denial, folded, fact, language, today))
    for spans, match in ((sure, Match.YES), (sure + doubtful, Match.MAYBE)):
        rest = folded
        for start, end in spans:
            if _is_asserted(folded, start, end, lexicon):
                rest = rest[:start] + " " * (end - start) + rest[end:]
        if rest != folded and carries(rest, fact, language, today) is not Match.YES:
            return match
    return Match.NO


def may_deny(text: str, fact: str, language: str | None) -> bool:
    """Whether `text` is sorry, or has a "not" beside `fact`, in a wording that `denies` lacks."""
    lexicon, folded = lexicon_of(language), fold(text)
    if lexicon.regrets.search(folded):
        return True
    return any(
        not lexicon.negations.isdisjoint(written_words(clause))
        and carries(clause, fact, language) is not Match.NO
        for clause in lexicon.clause_end.split(folded)
    )


def _is_asserted(folded: str, start: int, end: int, lexicon: Lexicon) -> bool:
    """A question or a condition denies nothing."""
    clause_start = max(folded.rfind(mark, 0, start) for mark in ",;.!?") + 1
    closing = lexicon.clause_end.search(folded, end)
    is_a_question = closing is not None and closing[0].strip() == "?"
    return not is_a_question and not lexicon.conditions.search(folded, clause_start, start)


def _denied_after(
    pattern: re.Pattern[str], folded: str, fact: str, language: str | None, today: date | None
) -> Iterator[tuple[int, int]]:
    """Where each "don't call 911" starts and ends."""
    lexicon = lexicon_of(language)
    for denial in islice(pattern.finditer(folded), _MOST_DENIALS):
        start = denial.end()
        closing = lexicon.clause_end.search(folded, start)
        end = min(closing.start() if closing else len(folded), start + _CLAUSE_CHARS)
        while not (is_denied := _opens_with(folded[start:end], fact, language, today)):
            if (lead := lexicon.denial_leads.match(folded, start, end)) is None:
                break
            start = lead.end()
        if is_denied:
            yield denial.start(), end


def _denied_before(
    folded: str, fact: str, language: str | None, today: date | None
) -> Iterator[tuple[int, int]]:
    """Where each "7:30 is not available" starts and ends."""
    lexicon = lexicon_of(language)
    for denial in islice(lexicon.denial_after.finditer(folded), _MOST_DENIALS):
        end = denial.start()
        before = folded[max(end - _CLAUSE_CHARS, 0) : end]
        subject = "".join([clause for clause in lexicon.clause_end.split(before) if clause][-1:])
        if _ends_with(subject, fact, language, today):
            yield end - len(subject), denial.end()


def _opens_with(text: str, fact: str, language: str | None, today: date | None) -> bool:
    wanted, given = read_terms(fact, language), read_terms(text, language)
    if not wanted or not given:
        return False
    if align_assuming(wanted, given, [0], range(1, len(given) + 1)):
        return True
    if wanted[0].kind is TermKind.DATE:
        days = named_days(" ".join(text.split()[:2]), language)
        return any(named.match(wanted[0], today) is Match.YES for named in days)
    if wanted[0].kind is TermKind.TIME:
        # The "at" that makes "two" an hour went with the denial.
        return align_assuming(wanted, [as_hour(given[0])], [0], [1])
    forms = inflections(fact, wanted[0].text, language)[0] if len(wanted) == 1 else []
    return given[0].text in forms


def _ends_with(text: str, fact: str, language: str | None, today: date | None) -> bool:
    wanted, given = read_terms(fact, language), read_terms(text, language)
    # In "10:15 tomorrow is not possible", the day itself may be.
    is_a_day = len(wanted) == 1 and wanted[0].kind is TermKind.DATE
    if is_a_day and all(term.kind is TermKind.WORD for term in given):
        days = named_days(" ".join(text.split()[-2:]), language)
        if any(named.match(wanted[0], today) is Match.YES for named in days):
            return True
    starts = [index for index, term in enumerate(given) if not term.attached]
    return bool(wanted) and align_assuming(wanted, given, starts, [len(given)])
