"""Whether a text carries a fact, in written or spoken form."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from difflib import get_close_matches

from pytest_voiceeval.language import names
from pytest_voiceeval.language.dates import NamedDay, calendar_day
from pytest_voiceeval.language.detection import is_common_word
from pytest_voiceeval.language.folding import fold, written_words
from pytest_voiceeval.language.lexicon import Lexicon, lexicon_of
from pytest_voiceeval.language.matching import are_in_other_countries, is_code
from pytest_voiceeval.language.normalise import (
    named_days,
    read_code,
    read_measured_terms,
    read_plain_words,
    read_terms,
)
from pytest_voiceeval.language.terms import (
    Certainty,
    Match,
    Term,
    TermKind,
    align,
    align_assuming,
    find,
    is_lone_number,
    of_kind,
)
from pytest_voiceeval.language.tokens import split_sentences

_LETTER = re.compile(r"(?:[^\W\d]+ )*[A-Za-z]")
_NUMBER_THEN_A = re.compile(r"[0-9][ -]?A$")
_ELIDED = re.compile(r"\b[A-Za-z]['\u2019](?=[^\W\d])|(?<=[^\W\d])['\u2019][A-Za-z]\b")
_A_AS_A_WORD = re.compile(r"(?:(?<![\w-])[a\u00e0\u00c0]|(?:^|(?<=[.!?] ))A)(?= [^\W\d]{2})")
_A_OPENING_A_PHRASE = re.compile(r"(?:(?<=, )a|(?<= )\u00e0)(?= [a-z\u00e0-\u00ff]{2})")
_AFTER_A_SMALL_A = re.compile(r" a ([^\W\d]+)")
_RANGE = re.compile(r"([$€£]?)([0-9][0-9.,:]{0,4}) ?[-–] ?[$€£]?([0-9][0-9.,:]{0,4})(?![0-9])(\D*)")
_RANGE_DASH = re.compile(r"(?<=[0-9])-(?=[0-9])")
_YEAR_MONTH = re.compile(r"((?:19|20)[0-9]{2})-([01][0-9])")
_SHORT_DATE = re.compile(r"(?<![0-9/])([1-9]/[12][0-9])(?![0-9/])")
_NOT_AN_A = "xx"
_SHORTEST_PLURAL_LETTERS = 4
_SHORTEST_CODE_CHARS = 3
_LONGEST_DAY_TERMS = 4
_NEAR_SPELLING = 0.7


def carries(text: str, fact: str, language: str | None, today: date | None = None) -> Match:
    """Whether `text` says `fact`. With `today`, "tomorrow" and "next Friday" are dates."""
    match = _carries_in_any_unit(text, fact, language)
    for other_text, other_fact in _other_writings(text, fact, lexicon_of(language)):
        if match is Match.YES:
            break
        match = max(match, _carries_in_any_unit(other_text, other_fact, language))
    wanted = read_terms(fact, language)
    dates = of_kind(wanted, TermKind.DATE)
    if len(dates) == 1 and dates[0].text.count("-"):
        return _with_named_days(match, text, fact, language, today)
    if match is Match.NO and len(wanted) <= _LONGEST_DAY_TERMS and not dates:
        return _dates_a_named_day(text, fact, language, today)
    return match


def carries_word(text: str, word: str, language: str | None) -> bool:
    """One word of a name. Unlike a fact, it has no plural and may be half of "Jean-Pierre"."""
    wanted, lexicon = read_terms(word, language), lexicon_of(language)
    texts = (read(text, language) for read in (read_terms, read_plain_words))
    return not wanted or any(find(wanted, given, lexicon) is Match.YES for given in texts)


def sounds_like(transcript: str, fact: str) -> bool:
    """Whether a recogniser could have written a fact in words, such as a name, as `transcript`."""
    wanted, heard = written_words(fold(fact)), written_words(fold(transcript))
    if not wanted or any(map(str.isdigit, fact)):
        return False
    lengths = range(max(len(wanted) - 1, 1), len(wanted) + 2)
    runs = {"".join(heard[i : i + length]) for length in lengths for i in range(len(heard))}
    return bool(get_close_matches("".join(wanted), runs, n=1, cutoff=_NEAR_SPELLING))


def misnamed_dates(text: str, language: str | None, today: date | None) -> list[date]:
    """Each date that is given another day's name, as in "Thursday, March 11" for a Wednesday."""
    terms, lexicon = read_terms(text, language), lexicon_of(language)
    if not of_kind(terms, TermKind.DATE):
        return []
    if today is None and not any(term.text in lexicon.weekdays for term in terms):
        return []
    stated = ((n, calendar_day(n.stated, today)) for n in named_days(text, language) if n.stated)
    return [day for named, day in stated if day and named.contradicts(day, today)]


def weekdays_in(text: str, language: str | None, since_year: int) -> set[int]:
    """Those that it names, and those of its full dates."""
    dates = of_kind(read_terms(text, language), TermKind.DATE)
    days = filter(None, (calendar_day(term, None) for term in dates))
    named = {one.weekday for one in named_days(text, language) if one.weekday is not None}
    return named | {day.weekday() for day in days if day.year >= since_year}


def _other_writings(text: str, fact: str, lexicon: Lexicon) -> Iterator[tuple[str, str]]:
    """The text and the fact, with one of them written as the other may be."""
    if lexicon.respellings and not (text + fact).isascii():
        respellings = str.maketrans(lexicon.respellings)
        yield text.translate(respellings), fact.translate(respellings)
    if not lexicon.plain_negations.isdisjoint(written_words(fold(fact))):
        yield lexicon.short_not.sub(" not", text), lexicon.short_not.sub(" not", fact)
    if span := _RANGE.fullmatch(fact):
        sign, low, high, unit = span.groups()
        for link in sorted(lexicon.range_links | lexicon.conjunctions):
            yield text, f"{low} {link} {high}{sign}{unit}"
            yield text, f"{sign}{low} {link} {sign}{high}{unit}"
    elif "-" in text and not lexicon.range_links.isdisjoint(links := fold(fact).split()):
        link = next(word for word in links if word in lexicon.range_links)
        yield _RANGE_DASH.sub(f" {link} ", text), fact
    if year_month := _YEAR_MONTH.fullmatch(fact):
        for name, month in lexicon.months.items():
            if month == int(year_month[2]):
                yield from (
                    (text, f"{name} {link} {year_month[1]}") for link in ("", *lexicon.year_links)
                )


def _with_named_days(
    match: Match, text: str, fact: str, language: str | None, today: date | None
) -> Match:
    wanted, lexicon = read_terms(fact, language), lexicon_of(language)
    (wanted_date,) = of_kind(wanted, TermKind.DATE)
    if any(_misnames(named, fact, language, today) for named in named_days(text, language)):
        return Match.NO
    given = read_terms(text, language)
    if times := of_kind(wanted, TermKind.TIME):
        # The day may go unsaid, but "tomorrow at two" must be tomorrow.
        sentences = (
            s
            for s in split_sentences(text)
            if find(times, read_terms(s, language), lexicon) is not Match.NO
        )
        days = [n for s in sentences for n in named_days(s, language) if not n.may_be_no_day]
        if not days or of_kind(given, TermKind.DATE):
            return match
        fits = any(named.match(wanted_date, today) is not Match.NO for named in days)
        return match if fits else Match.NO
    if match is Match.YES:
        return match
    if "/" in text:
        # Only beside a fact that is a date is `3/11` known to be no fraction.
        in_figures = of_kind(read_terms(_SHORT_DATE.sub(r"0\1", text), language), TermKind.DATE)
        day_and_month = f"<{wanted_date.text[-5:]}>"
        if any(len(term.parts) == 2 and day_and_month in term.readings for term in in_figures):
            return Match.YES
    others = [term for term in wanted if term is not wanted_date and "" not in term.readings]
    day_matches = (named.match(wanted_date, today) for named in named_days(text, language))
    by_name = min(
        [max(day_matches, default=Match.NO), *(find([t], given, lexicon) for t in others)]
    )
    return max(match, by_name)


def _misnames(named: NamedDay, fact: str, language: str | None, today: date | None) -> bool:
    """Whether it gives the fact's date, under the name of another day."""
    (wanted,) = of_kind(read_terms(fact, language), TermKind.DATE)
    if named.stated is None or named.stated.parts[:2] != wanted.parts[:2]:
        return False
    # The suite's own word for the weekday counts for more than our guess at the year.
    for own in named_days(fact, language):
        if None not in (own.weekday, named.weekday):
            return own.weekday != named.weekday
    day = calendar_day(wanted, today) or calendar_day(named.stated, today)
    return day is not None and named.contradicts(day, today)


def _dates_a_named_day(text: str, fact: str, language: str | None, today: date | None) -> Match:
    """Whether "March 11" or "Wednesday" says the fact `tomorrow`."""
    lexicon, days = lexicon_of(language), named_days(fact, language)
    phrases = (*lexicon.days_from_today.meaning_by_phrase, *lexicon.which_week.meaning_by_phrase)
    if today is None or len(days) != 1:
        return Match.NO
    day_words = {word for phrase in phrases for word in phrase} | set(lexicon.weekdays)
    if not day_words.issuperset(term.text for term in read_terms(fact, language)):
        return Match.NO
    dates = of_kind(read_terms(text, language), TermKind.DATE)
    matches = [days[0].match(term, today) for term in dates if term.text.count("-")]
    for named in named_days(text, language):
        is_same = not set(named.days(today)).isdisjoint(days[0].days(today))
        if is_same and named.stated is None and not named.may_be_no_day:
            matches.append(Match.YES)
    return max(matches, default=Match.NO)


def _carries_in_any_unit(text: str, fact: str, language: str | None) -> Match:
    lexicon = lexicon_of(language)
    if _NUMBER_THEN_A.search(fact) and names.has_capitals_to_go_by(text):
        # Room 2A is not in "salle deux, à gauche" or "room two, a short walk away".
        text = _A_OPENING_A_PHRASE.sub(_NOT_AN_A, text)
    match = _carries_as_written(text, fact, language)
    measured = read_measured_terms(fact, language)
    if any(term.is_measure for term in measured):
        given = read_measured_terms(text, language)
        converted = find(measured, given, lexicon)
        # "One hour and thirty minutes" has the words of "thirty minutes", and is another length.
        if is_lone_number(measured) and any(t.is_measure or t.kind is TermKind.TIME for t in given):
            return converted if match is Match.YES else max(match, converted)
        match = max(match, converted)
    if match is not Match.YES and _could_be_dictated(fact):
        match = max(match, _carries_as_written(_as_dictated(text, fact, lexicon), fact, language))
    if match is Match.MAYBE and _is_in_a_longer_code(text, fact, language):
        return Match.NO
    if match is Match.NO:
        match = _carries_bare_amount(text, fact, language)
    if match is Match.NO and _carries_the_gist(text, fact, language):
        return Match.MAYBE
    return match


def _carries_as_written(text: str, fact: str, language: str | None) -> Match:
    wanted, given = read_terms(fact, language), read_terms(text, language)
    lexicon = lexicon_of(language)
    if not wanted:
        return Match.YES if fold(fact).strip() in fold(text) else Match.NO
    dates, times = of_kind(wanted, TermKind.DATE), of_kind(wanted, TermKind.TIME)
    if len(dates) == len(times) == 1:
        # Nobody is told the date of today's appointment, but a date that is said must be right.
        others = [[term] for term in wanted if not term.is_quantity and "" not in term.readings]
        parts = [times, *others, *[dates] * bool(of_kind(given, TermKind.DATE))]
        return min(find(part, given, lexicon) for part in parts)
    if are_in_other_countries(wanted, given):
        return Match.NO
    if not any(term.is_quantity for term in wanted):
        carrier = _carries_letter if _LETTER.fullmatch(fact) else _carries_words
        return carrier(text, fact, language)
    if times:
        # A date can stand for its weekday, but a time cannot.
        wanted = tuple(_required(t) if t.text in lexicon.weekdays else t for t in wanted)
    match = find(wanted, given, lexicon)
    if match is not Match.YES and is_code(fact, language):
        match = max(match, find(read_code(fact, language), read_code(text, language), lexicon))
    return match


def _carries_letter(text: str, fact: str, language: str | None) -> Match:
    """A fact such as `C` or "building A", whose letter could be in "c'est" or "take a seat"."""
    text = _ELIDED.sub(" ", text)
    match = _carries_words(text, fact, language)
    if fact.upper().split()[-1] != "A":
        return match
    surely = _carries_words(_A_AS_A_WORD.sub(_NOT_AN_A, text), fact, language)
    # A small "a" may be the letter in "gate a on the left", not in "the gate a push".
    if len(fact) > 1 and text.islower():
        return match
    if len(fact) > 1:
        followers = {fold(word) for word in _AFTER_A_SMALL_A.findall(text)}
        could_end_there = not followers.isdisjoint(lexicon_of(language).follows_a_place)
        return max(surely, min(match, Match.MAYBE)) if could_end_there else surely
    return max(surely, min(match, Match.MAYBE)) if text[1:].islower() else surely


def _carries_words(text: str, fact: str, language: str | None) -> Match:
    wanted, lexicon = read_terms(fact, language), lexicon_of(language)
    if fact.endswith(" A"):
        # Folded, "la salle à droite" would name room A.
        text = text.replace(" à ", f" {_NOT_AN_A} ")
    prefix = lexicon.other_word_prefix
    if prefix.search(text) and not prefix.search(fact):
        text = re.sub(rf"(?i:{prefix.pattern})[a-z]\w+", names.BLANK, text)
    if fact.istitle() and fact.isalpha() and len(fact) > 1:
        text = names.without_everyday_uses(text, fact, lexicon)
    if all("" in term.readings for term in wanted):
        wanted = tuple(map(_required, wanted))
    match = find(wanted, read_terms(text, language), lexicon)
    if match is not Match.YES:
        match = max(match, find(wanted, read_plain_words(text, language), lexicon))
    last = wanted[-1].text
    is_a_noun = lexicon.capitalises_nouns and is_common_word(last, language)
    if not fact.islower() and last not in lexicon.weekdays and not is_a_noun:
        return Match.NO if "-" in text and names.is_part_of_a_name(text, fact) else match
    if match is Match.YES or len(last) < _SHORTEST_PLURAL_LETTERS:
        return match
    forms, is_common = inflections(fact, last, language)
    changed = replace(wanted[-1], readings=dict.fromkeys(forms, Certainty.SURE))
    inflected = find((*wanted[:-1], changed), read_terms(text, language), lexicon)
    # "The lifts" are the lift, but a password in the plural is another password.
    return max(match, inflected if is_common else min(inflected, Match.MAYBE))


def inflections(fact: str, word: str, language: str | None) -> tuple[list[str], bool]:
    """The forms of a fact's last word, and whether it is surely a word that has such forms."""
    lexicon = lexicon_of(language)
    plurals, endings = lexicon.plural_endings.split(), lexicon.agreeing_endings.split()
    singulars = [word.removesuffix(ending) for ending in plurals if word.endswith(ending)]
    forms = [*singulars, *(word + ending for ending in plurals)]
    agrees = bool(endings and lexicon.agreeing_word.search(fact))
    is_common = agrees or any(is_common_word(form, language) for form in (word, *forms))
    if is_common:
        forms += [word + ending for ending in endings]
    if agrees:
        stem = word.rstrip("".join(endings))
        forms += [stem + ending for ending in endings]
    return forms, is_common


def _required(term: Term) -> Term:
    return replace(term, readings={key: level for key, level in term.readings.items() if key})


def _could_be_dictated(fact: str) -> bool:
    """One run of characters with a digit among them, or digits alone."""
    is_one_piece = " " not in fact or not any(map(str.isalpha, fact))
    return is_one_piece and len(fact) >= _SHORTEST_CODE_CHARS and any(map(str.isdigit, fact))


def _is_in_a_longer_code(text: str, fact: str, language: str | None) -> bool:
    """As `4827` is in "nine, four, eight, two, seven"."""
    digits = "".join(filter(str.isdigit, fact))
    codes = {
        term.chain for term in read_terms(text, language) if term.attached and term.after_pause
    }
    return len(digits) >= _SHORTEST_CODE_CHARS and any(digits in code != digits for code in codes)


def _as_dictated(text: str, code: str, lexicon: Lexicon) -> str:
    """Without asides, and with "Bravo" as its letter unless `code` itself has that word."""
    folded_code = fold(code)
    plain = lexicon.dictated_example.sub(r"\1", lexicon.dictation_asides.sub(" ", fold(text)))
    for phrase, repeat in lexicon.dictated_repeats.meaning_by_phrase.items():
        plain = plain.replace(" ".join(phrase), repeat)

    def letter_of(word: re.Match[str]) -> str:
        return word[0] if word[0] in folded_code else word[0][0]

    return lexicon.radio_letters.sub(letter_of, plain)


def _carries_bare_amount(text: str, fact: str, language: str | None) -> Match:
    """A currency or a scale that goes without saying: "twelve fifty", "seventy degrees"."""
    wanted, lexicon = read_terms(fact, language), lexicon_of(language)
    units = lexicon.currencies | lexicon.temperature_scales
    if len(wanted) < 2 or wanted[0].kind is not TermKind.NUMBER or wanted[-1].text not in units:
        return Match.NO
    given = read_terms(text, language)
    if any(term.text in units for term in given):
        return Match.NO
    starts = [index for index, term in enumerate(given) if term.is_quantity and not term.vague]
    ends = [
        i for i, term in enumerate(given) if not (term.attached or term.text in lexicon.counted)
    ]

    def is_said(starts: list[int]) -> bool:
        return align(
            wanted[:-1], Certainty.SURE, given, Certainty.LIKELY, starts, [*ends, len(given)]
        )

    # A bare whole number could count anything, and "at twelve fifty" could be a time.
    plain = [i for i in starts if not i or given[i - 1].text not in lexicon.leads_from_a_period]
    if (len(wanted) > 2 or "." in wanted[0].text) and is_said(plain):
        return Match.YES
    return Match.MAYBE if is_said(starts) else Match.NO


def _carries_the_gist(text: str, fact: str, language: str | None) -> bool:
    """As "go to our lobby" carries "in the lobby", and "you are in Monet" the "Monet room"."""
    bare = lexicon_of(language).leading_links.sub("", fact)
    if bare != fact and _carries_as_written(text, bare, language) is Match.YES:
        return True
    return _says_place_without_noun(text, bare, language)


def _says_place_without_noun(text: str, fact: str, language: str | None) -> bool:
    """Only where no noun claims the value, as one does in "the third door" and "gate 12"."""
    wanted, lexicon = read_terms(fact, language), lexicon_of(language)
    value = [term for term in wanted if term.text not in lexicon.places]
    if not value or len(value) != len(wanted) - 1:
        return False
    given = read_terms(text, language)
    (noun,) = (term for term in wanted if term.text in lexicon.places)
    if any(term.text in noun.readings for term in given):
        return False
    leads = lexicon.leads_to_a_place
    ends = {i for i, t in enumerate(given) if t.after_pause or t.text in lexicon.follows_a_place}
    if any(term.text == f"{noun.text}s" for term in given):
        # "Rooms 7 and 8".
        leads, ends = lexicon.conjunctions | {f"{noun.text}s"}, set(range(len(given)))
    starts = [index + 1 for index, term in enumerate(given) if term.text in leads]
    return align_assuming(value, given, starts, ends | {len(given)})
