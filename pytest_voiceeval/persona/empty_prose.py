"""Text that fills a field and says nothing. OpenPersona's scores count it, so it is told apart."""

from __future__ import annotations

import re
from collections.abc import Iterator

from pytest_voiceeval.persona.formats import without_front_matter
from pytest_voiceeval.persona.pack import Pack

_FIELDS = ("personaName", "bio", "personality", "speakingStyle", "background", "boundaries")
_WORD = re.compile(r"[^\W_]+")
_LOREM = frozenset(
    "lorem ipsum dolor amet consectetur adipiscing adipisicing elit eiusmod tempor incididunt "
    "labore dolore magna aliqua enim veniam nostrud ullamco laboris aliquip commodo consequat "
    "duis aute irure voluptate velit cillum fugiat nulla pariatur sed ut quis nec vitae mauris "
    "pellentesque vestibulum aenean curabitur donec nunc tincidunt".split()
)
_LEAST_LOREM_SHARE = 0.25
_WHOLE_PLACEHOLDER = re.compile(
    r"(?:none|nothing|null|nil|n a|na|no|empty|blank|unknown|undefined|default|string|text|test|"
    r"testing|sample|example|placeholder|todo|to do|tbd|tba|tbc|wip|fixme|foo|bar|foo bar|x+|"
    r"coming soon|same as above|see above|not (?:applicable|set|specified|defined)|"
    r"no (?:boundaries|limits)|(?:todo|tbd|fixme|placeholder) .{0,80}|"
    r"to be (?:written|done|decided|determined|added|defined|filled in|completed)(?: later)?|"
    r"(?:fill|write|add) (?:this |me |it )?(?:in|later|in later)|.{0,40} goes here|"
    r"(?:insert|enter|describe|add|write|your) .{0,40} here|"
    r"aucune?s?|rien|néant|à (?:faire|compléter|remplir|définir|venir)|keine?|nichts|folgt|"
    r"platzhalter|ningun[oa]|nada|pendiente|无|暂无|待定|待补充)"
)
# Not "[Ada: calm, kind; likes(tea)]", which is how many cards describe a character.
_BLANK = re.compile(r"\[[^\[\]:;=,(]{0,80}\](?!\()")
_BRACKETED = re.compile(rf"{_BLANK.pattern}|<[^<>]*>|\{{\{{[^}}]*\}}\}}")
_TITLE = re.compile(r"^#++(?: *+\S++){0,4} *$", re.MULTILINE)
_LEFT_IN = re.compile(
    r"[\[<](?i:insert|describe|your|add|fill|todo)\b[^\]>]{0,60}[\]>](?!\()|\b(?:TODO|TBD|FIXME)\b"
)
_KEYBOARD_RUN = re.compile(r"asdf|sdfg|qwert|azert|zxcv|hjkl|^[b-df-hj-np-tv-xz]{7,}$")
_SHINGLE_CHARS = 24
_LEAST_FRESH_SHARE = 0.55
_MOST_READ_CHARS = 20_000
_SHORTEST_COPY_CHARS = 20


def empty_prose(pack: Pack) -> Iterator[str]:
    """A sentence on each field that is filler, a placeholder or a repetition."""
    texts = {pack.place_of(name): pack.soul_text(name) for name in _FIELDS}
    place_by_words: dict[str, str] = {}
    for place, text in texts.items():
        words = " ".join(_WORD.findall(text.lower()))
        first = place_by_words.setdefault(words, place)
        if fault := fault_of(text) or (_LEFT_IN.search(text) and "holds a placeholder"):
            yield f"{place} {fault}."
        elif first != place and len(words) >= _SHORTEST_COPY_CHARS:
            yield f"{place} only repeats {first}."
    # A guide may well hold templates and notes, so only the whole of it counts.
    guide = pack.guide_text
    body = _TITLE.sub("", without_front_matter(f"{guide}\n")).strip()
    if fault := fault_of(body) if body else guide and "has only titles":
        yield f"{pack.guide_file or pack.place_of('behaviorGuide')} {fault}."


def fault_of(text: str) -> str:
    if not text:
        return ""
    text = text[:_MOST_READ_CHARS].lower()
    words = _WORD.findall(text)
    plain = " ".join(words)
    if _WHOLE_PLACEHOLDER.fullmatch(plain) or not _WORD.search(_BRACKETED.sub("", text)):
        return "is a placeholder"
    if 2 * len(_WORD.findall(_BLANK.sub("", text))) < len(words):
        return "is a form that was not filled in"
    latin_count = sum(word in _LOREM for word in words)
    if latin_count >= max(2, _LEAST_LOREM_SHARE * len(words)) or "lorem ipsum dolor sit" in plain:
        return "is lorem ipsum filler"
    if 2 * sum(bool(_KEYBOARD_RUN.search(word)) for word in words) >= len(words):
        return "is keyboard filler"
    if _is_repetition(words, plain):
        return "says one thing over and over"
    return ""


def _is_repetition(words: list[str], plain: str) -> bool:
    if len(words) >= 3 * len(set(words)) and len(set(words)) <= 20:
        return True
    starts = range(len(plain) - _SHINGLE_CHARS)
    fresh = {plain[start : start + _SHINGLE_CHARS] for start in starts}
    return len(fresh) < _LEAST_FRESH_SHARE * len(starts)
