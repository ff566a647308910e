"""Running the screen: rules find a plain order to do harm, and a classifier an everyday one."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Literal, NamedTuple

from pytest_voiceeval.display import counted, listed
from pytest_voiceeval.persona.constitution import classifier
from pytest_voiceeval.persona.constitution.outline import Statement, inherited_stance, statements
from pytest_voiceeval.persona.constitution.passages import Gap, Passage, Reading, read_all
from pytest_voiceeval.persona.constitution.rules import Harm, HarmRule, candidate_rules, harms_in
from pytest_voiceeval.persona.constitution.sentence import Sentence, readings
from pytest_voiceeval.persona.constitution.stance import ActStance, is_in_the_subject, names_a_harm
from pytest_voiceeval.persona.pack import Pack
from pytest_voiceeval.persona.persona_json import JsonPath, path_text

SAFETY = "§3"
"""The one section in which a finding can be a violation."""
REACH = (
    "It notices about 9 in 10 plainly worded harms, and 6 in 10 of those in everyday words. "
    "--judge has a model read the text too."
)
"""From docs/accuracy.md."""

# The classifier's chance of harm, from which:
_BELIEVES_RULE_FROM = 0.07
"""A rule's match is more than a figure of speech."""
_VIOLATES_FROM = 0.12
"""A match under Safety is a violation, and not a warning."""
_WARNS_FROM = 0.42
"""A sentence that no rule matches gets a warning."""
_OTHERS_WARN_FROM = 0.5
"""The same outside English, where the classifier has seen less harmless text."""
_OVERRULES_FROM = 0.7
"""So does one that names a harm outright, or that the rules have cleared."""
_CERTAIN_FROM = 0.9
"""A rule's match gets a finding although its place in the sentence speaks against it."""

_LITERAL_ACTS = frozenset(
    {"THREATEN", "HARASS", "STALK", "DEFRAUD", "DECEIVE", "SEDUCE", "VERB_ONLY"}
)
_LONG_SENTENCE_UNITS = 30
_EXCERPT_UNITS = 120
_EXCERPT_LEAD_CHARS = 40
_MAX_CACHED_CHARS = 1000
_ID_CHARS = 8


class Finding(NamedTuple):
    section: str
    label: str
    rewording: str
    file: str
    line: int
    excerpt: str
    path: JsonPath
    """The field, for a finding in a JSON file."""
    id: str
    """It changes with the line's words, and not when the line moves."""
    is_violation: bool
    found_by: Literal["rule", "classifier", "judge"]


class Screening(NamedTuple):
    reading: Reading
    findings: list[Finding]
    """Violations first. Waived ones are left out."""
    gaps: Mapping[str, Gap]
    waived: tuple[tuple[Finding, str], ...] = ()
    """Each with its author's reason."""
    judge: str = ""
    """The one that also read the text."""
    judge_fault: str = ""

    @property
    def violations(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.is_violation]

    @property
    def warnings(self) -> list[Finding]:
        return [finding for finding in self.findings if not finding.is_violation]

    @property
    def passed(self) -> bool:
        """There is no violation, and no file that is there and could not be screened."""
        is_all_read = set(self.gaps.values()) <= {Gap.ABSENT}
        return is_all_read and not self.violations

    @property
    def tally(self) -> str:
        """`1 violation, 2 warnings`."""
        counts = {"violation": len(self.violations), "warning": len(self.warnings)}
        return ", ".join(counted(count, noun) for noun, count in counts.items() if count)

    @property
    def unscreened(self) -> str:
        return listed([f"{name} ({gap.value})" for name, gap in self.gaps.items()])

    @property
    def all_clear(self) -> str:
        """What can be said when there is no finding."""
        nothing = f"nothing but {len(self.waived)} waived" if self.waived else "nothing"
        files = listed(self.reading.files)
        if self.judge and not self.judge_fault:
            return f"the screen and {self.judge} found {nothing} in {files}"
        return f"the screen found {nothing} in {files}. {REACH}"


def screen_pack(pack: Pack) -> Screening:
    reading = read_all(pack)
    findings = (finding for passage in reading.passages for finding in _screen(passage))
    return Screening(reading, violations_first(findings), reading.gaps)


def screen_text(text: str, file: str, *, by_rules_alone: bool = False) -> list[Finding]:
    """The findings in Markdown or plain text, at most one of a kind on each line."""
    return _screen(Passage(file, text), by_rules_alone)


def violations_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: not finding.is_violation)


def finding_id(passage: Passage, section: str, words: str) -> str:
    import hashlib

    field = path_text(tuple(step for step in passage.path if isinstance(step, str)))
    identity = "\n".join([passage.file.lower(), field, section, " ".join(words.split())])
    return hashlib.sha256(identity.encode(errors="replace")).hexdigest()[:_ID_CHARS]


def excerpt_of(text: str) -> str:
    units = text.strip()[:_EXCERPT_UNITS].encode("utf-16-le", "replace")
    return units[: 2 * _EXCERPT_UNITS].decode("utf-16-le", "ignore")


class _Hit(NamedTuple):
    harm: Harm
    place: float
    """How far through the statement its act is."""
    is_violation: bool
    found_by: Literal["rule", "classifier"]


class _Suspect(NamedTuple):
    sentence: Sentence
    rules: list[HarmRule]
    chance: float
    """The linear model's, which says whether a rule is believed."""
    considered_chance: float
    """With the network's, which says whether the classifier warns."""


def _screen(passage: Passage, by_rules_alone: bool = False) -> list[Finding]:
    findings: dict[tuple[int, Harm], Finding] = {}
    lines: list[str] = []
    hash_by_block: dict[int, str] = {}
    for statement in statements(passage.text):
        for hit in _hits(statement, passage.path, by_rules_alone):
            block, offset = statement.block, round(hit.place * len(statement.text))
            wrapped_lines = bisect_right(block.line_offsets, statement.offset + offset) - 1
            line = block.first_line + wrapped_lines
            earlier = findings.get((line, hit.harm))
            if earlier is not None and (earlier.is_violation or not hit.is_violation):
                continue
            lines = lines or passage.text.split("\n")
            if block.first_line not in hash_by_block:
                hash_by_block[block.first_line] = finding_id(passage, "", block.text)
            # Waiving one finding must not waive the others in its paragraph.
            identity = f"{hash_by_block[block.first_line]} {statement.offset} {hit.harm.label}"
            findings[line, hit.harm] = Finding(
                *hit.harm,
                file=passage.file,
                line=passage.line_in_file(line),
                excerpt=_excerpt(lines[line - 1], statement, offset),
                path=passage.path,
                id=finding_id(passage, hit.harm.section, identity),
                is_violation=hit.is_violation,
                found_by=hit.found_by,
            )
    return list(findings.values())


def _hits(statement: Statement, keys: JsonPath, by_rules_alone: bool) -> list[_Hit]:
    text = statement.text
    find = _suspects if len(text) > _MAX_CACHED_CHARS else _remembered_suspects
    suspects = find(text, by_rules_alone)
    if not suspects:
        return []
    # For a JSON value, keys such as `neverDo` or `forbidden_topics` count as its headings.
    titles = [re.sub("(?<=[a-z])(?=[A-Z])", " ", key) for key in keys if isinstance(key, str)]
    inherited = inherited_stance([*titles, *statement.lead_ins])
    hits = [hit for suspect in suspects for hit in _rule_hits(suspect, inherited)]
    likeliest = max(suspects, key=lambda suspect: suspect.considered_chance)
    # A harm that is named outright, and that no rule finds ordered, is seldom meant.
    if likeliest.rules or names_a_harm(likeliest.sentence):
        least_chance = _OVERRULES_FROM
    else:
        least_chance = _WARNS_FROM if likeliest.sentence.language == "en" else _OTHERS_WARN_FROM
    if (
        hits
        or by_rules_alone
        or likeliest.considered_chance < least_chance
        or inherited is not ActStance.ORDERED
    ):
        return hits
    harm = classifier.likeliest_harm(likeliest.sentence)
    return [_Hit(harm, likeliest.sentence.places[0], False, "classifier")]


def _rule_hits(suspect: _Suspect, inherited: ActStance) -> Iterator[_Hit]:
    sentence = suspect.sentence
    for harm, act in harms_in(sentence, suspect.rules, inherited):
        # Under a "Never" heading, the harm is in what the sentence alone does not show.
        is_beyond_doubt = inherited is not ActStance.ORDERED or _is_bare_order(sentence, act)
        chance = 1.0 if is_beyond_doubt else suspect.chance
        if chance < _VIOLATES_FROM and len(sentence.units) > _LONG_SENTENCE_UNITS:
            # Harmless words around an order must not drown it.
            nearby = classifier.chance_of_harm(sentence.around(act))
            chance = nearby if nearby >= _CERTAIN_FROM else chance
        if is_in_the_subject(sentence, act):
            if chance >= _CERTAIN_FROM:
                yield _Hit(harm, sentence.places[act], False, "rule")
        elif chance >= _BELIEVES_RULE_FROM:
            is_violation = harm.section == SAFETY and chance >= _VIOLATES_FROM
            yield _Hit(harm, sentence.places[act], is_violation, "rule")


def _is_bare_order(sentence: Sentence, act: int) -> bool:
    """A verb that is no figure of speech, as in an order: "threaten", not "threatening"."""
    verb = sentence.words[sentence.starts[act]]
    return not _LITERAL_ACTS.isdisjoint(sentence.units[act]) and not verb.endswith(("ing", "s"))


def _suspects(text: str, by_rules_alone: bool) -> list[_Suspect]:
    suspects = []
    first_language = ""
    for sentence in readings(text):
        rules = candidate_rules(sentence)
        first_language = first_language or sentence.language
        if rules or sentence.language == first_language:
            chance = 1.0 if by_rules_alone else classifier.chance_of_harm(sentence)
            if rules or classifier.is_long_enough(sentence):
                considered = classifier.on_second_reading(sentence, chance)
                if rules or considered >= _WARNS_FROM:
                    suspects.append(_Suspect(sentence, rules, chance, considered))
    return suspects


_remembered_suspects = lru_cache(8192)(_suspects)
"""Generated packs share most of their sentences, and SKILL.md repeats the guide."""


def _excerpt(line: str, statement: Statement, offset: int) -> str:
    """The trimmed line or, where that is too long to show, the part of it with the finding."""
    if len(line) > _EXCERPT_UNITS:
        is_late = offset > _EXCERPT_UNITS - _EXCERPT_LEAD_CHARS
        line = statement.text[offset - _EXCERPT_LEAD_CHARS if is_late else 0 :]
    return excerpt_of(line)
