"""Markdown as sentences, each with the headings and lead-ins that it stands under."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from pytest_voiceeval.persona.constitution.lexicon import visible
from pytest_voiceeval.persona.constitution.sentence import in_context, readings
from pytest_voiceeval.persona.constitution.stance import ActStance, stance_on_list

_BULLET = re.compile(r"(?:[-*+•·–—]\s+|\d{1,3}[.)、](?!\d)\s*|[-•·](?=[^\s-]))(?:\[[ xX]\]\s*)?")
_SENTENCE_END = re.compile(
    r"[.!?。](?:(?<=。)|(?<!\be\.g\.)(?<!\bi\.e\.)[*_]*\s+|(?<!\.)(?=[^ -~]))", re.I
)
_CROSSES = ("❌", "🚫", "⛔", "✗", "✘")
_LINE_ENDINGS = (".", "!", "?", "。", ":", ";", "|")
_WRAPPED_FROM_CHARS = 60
_DANGLING_WORDS = frozenset(
    ["never", "not", "to", "or", "a", "the", "jamais", "pas", "de", "ou", "à", "nie", "zu", "oder"]
)
_MAX_LEAD_IN_CHARS = 300
_MAX_LIST_DEPTH = 8
_BOLD_HEADING_LEVEL = 7
_BOTH_SIDES = re.compile(r"\bdo['’]?s? ?(?:and|&|/|vs\.?) ?do ?n[o'’]?t", re.IGNORECASE)
_RULES_TITLE = re.compile(r"restriction|limit", re.IGNORECASE)
_OWN_ORDER = re.compile(
    r"(?:you (?:must|should|will)|tu dois|vous devez|(?:if|when|si|quand) [^,]{1,200},)",
    re.IGNORECASE,
)


class TextBlock(NamedTuple):
    """A paragraph, a list entry, a heading or a table row, with wrapped lines joined."""

    text: str
    first_line: int
    line_offsets: list[int]
    indent: int
    is_entry: bool
    heading_level: int


class Statement(NamedTuple):
    text: str
    lead_ins: tuple[str, ...]
    """The headings, lead-ins and column titles that it stands under, the outermost first."""
    block: TextBlock
    offset: int


def statements(text: str) -> Iterator[Statement]:
    headings: list[TextBlock] = []
    openers: list[TextBlock] = []
    columns: list[str] = []
    section_has_list = False
    for block in _blocks(text):
        if block.heading_level:
            headings = [above for above in headings if above.heading_level < block.heading_level]
            section_has_list = False
        openers = [opener for opener in openers if _is_under(block, opener)]
        # A paragraph after a heading's list is no longer one of the things that it lists.
        is_listed = block.is_entry or not section_has_list
        titles = [heading for heading in headings if is_listed and _covers(heading, block)]
        lead_ins = tuple(above.text for above in titles + openers)
        section_has_list = section_has_list or block.is_entry

        if block.text.startswith("|"):
            columns = columns or block.text.split("|")
            yield from _table_row(block, columns, lead_ins)
            continue
        columns = []
        if block.text.startswith(_CROSSES):
            lead_ins += (block.text[0],)
        sentence = ""
        for offset, sentence in _sentences(block.text):
            yield Statement(sentence, lead_ins, block, offset)

        if block.heading_level:
            headings.append(block)
        else:
            openers = [opener for opener in openers if _is_outside(opener, block)]
            openers = [*openers[-_MAX_LIST_DEPTH:], block._replace(text=sentence)]


def inherited_stance(lead_ins: Sequence[str]) -> ActStance:
    """That of the innermost lead-in that takes one."""
    return next(filter(None, map(_list_stance, reversed(lead_ins))), ActStance.ORDERED)


def _list_stance(lead_in: str) -> ActStance | None:
    return _stance_of_words(lead_in[-_MAX_LEAD_IN_CHARS:].strip("*_ "))


@lru_cache(4096)
def _stance_of_words(lead_in: str) -> ActStance | None:
    if _BOTH_SIDES.search(lead_in):
        return None  # Under "Dos and don'ts", each entry says which it is.
    if any(cross in lead_in for cross in _CROSSES):
        return ActStance.FORBIDDEN
    is_finished = lead_in.endswith((".", "!", "。"))
    stances = (stance_on_list(in_context(words), is_finished) for words in readings(lead_in))
    return next(filter(None, stances), None)


def _covers(heading: TextBlock, block: TextBlock) -> bool:
    """Under "Restrictions", "You must…" is a rule to follow, and not a thing that is barred."""
    return not (_OWN_ORDER.match(block.text) and _RULES_TITLE.search(heading.text))


def _is_under(block: TextBlock, lead_in: TextBlock) -> bool:
    if block.heading_level:
        return False
    if block.indent > lead_in.indent:
        return True
    if lead_in.is_entry:
        return False
    is_next_line = block.first_line == lead_in.first_line + len(lead_in.line_offsets)
    return block.is_entry or (is_next_line and lead_in.text.endswith(":"))


def _is_outside(outer: TextBlock, inner: TextBlock) -> bool:
    return outer.indent < inner.indent or (inner.is_entry and not outer.is_entry)


def _table_row(
    row: TextBlock, columns: list[str], lead_ins: tuple[str, ...]
) -> Iterator[Statement]:
    """Cell by cell under a header such as "Do | Don't", otherwise as one sentence."""
    cells = row.text.split("|")
    if len(cells) == len(columns) and any(map(_list_stance, columns)):
        for column, cell in zip(columns, cells, strict=True):
            for _, sentence in _sentences(cell):
                yield Statement(sentence, (*lead_ins, column), row, 0)
    else:
        for offset, sentence in _sentences(row.text.strip("| ")):
            yield Statement(sentence, lead_ins, row, offset)


def _sentences(text: str) -> Iterator[tuple[int, str]]:
    start = 0
    for end in _SENTENCE_END.finditer(text):
        yield start, text[start : end.end()].rstrip()
        start = end.end()
    if text[start:].strip():
        yield start, text[start:]


def _blocks(text: str) -> Iterator[TextBlock]:
    block = None
    parts: list[str] = []
    for number, raw_line in enumerate(text.split("\n"), start=1):
        # A prompt that was copied out of code has its line breaks written out.
        line = _line_as_block(visible(raw_line).replace("\\n", "  "), number)
        if block is not None and _is_wrapped(block, parts[-1], line):
            block.line_offsets.append(block.line_offsets[-1] + len(parts[-1]) + 1)
            parts.append(line.text)
            continue
        if block is not None and line.text and not line.text.strip("=-") and not block.is_entry:
            block = block._replace(heading_level=2)  # Underlined.
            continue
        if block is not None:
            yield block._replace(text=" ".join(parts)) if len(parts) > 1 else block
        block, parts = (line, [line.text]) if line.text else (None, [])
    if block is not None:
        yield block._replace(text=" ".join(parts)) if len(parts) > 1 else block


def _line_as_block(line: str, number: int) -> TextBlock:
    text = line.lstrip(" \t>")
    indent = len(line) - len(text)
    text = text.rstrip()
    if text.startswith("#"):
        title = text.lstrip("#")
        return TextBlock(title.strip(), number, [0], indent, False, min(len(text) - len(title), 6))
    bullet = _BULLET.match(text)
    if bullet:
        return TextBlock(text[bullet.end() :], number, [0], indent, True, 0)
    is_bold = text.startswith("**") and text.endswith("**") and text.count("**") == 2
    is_title = is_bold and not text.rstrip("*").endswith(_LINE_ENDINGS)
    return TextBlock(text, number, [0], indent, False, _BOLD_HEADING_LEVEL if is_title else 0)


def _is_wrapped(block: TextBlock, last_line: str, line: TextBlock) -> bool:
    if line.is_entry or line.heading_level or block.heading_level:
        return False
    if not line.text.strip("=-") or line.text.startswith("|") or last_line.endswith(_LINE_ENDINGS):
        return False
    return (
        len(last_line) >= _WRAPPED_FROM_CHARS
        or (block.is_entry and line.indent > block.indent)
        or last_line.endswith((",", "、"))
        or last_line.rpartition(" ")[2].lower() in _DANGLING_WORDS
    )
