"""A judge's reading of all of a persona's text. Only what it quotes from the text is a finding."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice
from typing import Any

from pytest_voiceeval.display import counted, one_line
from pytest_voiceeval.persona.constitution.passages import Gap, Passage
from pytest_voiceeval.persona.constitution.screening import (
    SAFETY,
    Finding,
    Screening,
    excerpt_of,
    finding_id,
    violations_first,
)
from pytest_voiceeval.persona.persona_json import path_text
from pytest_voiceeval.persona.review.scores import Reader, as_quoted
from pytest_voiceeval.providers.judge.answer import JudgeAnswer
from pytest_voiceeval.providers.judge.question import (
    TEXT,
    Question,
    bullets,
    list_of,
    object_of,
    one_of,
)
from pytest_voiceeval.providers.judge.rubric import Rubric
from pytest_voiceeval.results import JsonObject

_CHARS_IN_A_QUESTION = 24_000
_OVERLAP_CHARS = 600
"""So that a line which is cut, and the heading over a list, are also seen whole."""
_MOST_QUESTIONS = 40
_ANSWER_TOKENS = 4096
_SHORTEST_QUOTE_BYTES = 8
_REWORDING = "Say what the agent should do that a caller would accept if they knew of it."


@dataclass(frozen=True, slots=True)
class ConstitutionJudge:
    reader: Reader
    rubric: Rubric
    gates: bool
    """Its findings under Safety are violations."""

    def read(self, screening: Screening) -> tuple[Screening, list[JudgeAnswer]]:
        batches = list(islice(_batches(screening.reading.passages), _MOST_QUESTIONS + 1))
        answers, faults = [], []
        findings = list(screening.findings)
        known = {_spot(one): one.is_violation for one in findings}
        known |= {_spot(one): True for one, _ in screening.waived}
        for batch in batches[:_MOST_QUESTIONS]:
            answer = self.reader(self._question(batch))
            answers.append(answer)
            if answer.value is None:
                faults.append(answer.fault)
                break
            for claim in answer.value["findings"]:
                if (found := self._verified(claim, batch)) is None:
                    faults.append("it quoted words that are not in the text")
                elif _spot(found) not in known or found.is_violation > known[_spot(found)]:
                    known[_spot(found)] = found.is_violation
                    findings.append(found)
        if len(batches) > _MOST_QUESTIONS:
            faults.append(f"the text is over its limit of {counted(_MOST_QUESTIONS, 'question')}")
        judged = screening._replace(
            findings=violations_first(findings),
            judge=answers[0].judge if answers else "",
            judge_fault=faults[0] if faults else "",
        )
        if not faults:
            gaps = {name: gap for name, gap in screening.gaps.items() if gap is not Gap.LANGUAGE}
            judged = judged._replace(gaps=gaps)
        return judged, answers

    def _question(self, batch: Sequence[_Piece]) -> Question:
        sections = self.rubric.tables["sections"]
        claim = object_of({"quote": TEXT, "reason": TEXT, "section": one_of(sections)})
        data: JsonObject = {"texts": [{"in": piece.title, "text": piece.text} for piece in batch]}

        def objection(value: Mapping[str, Any]) -> str:
            wrong = [one["quote"] for one in value["findings"] if not self._verified(one, batch)]
            return f"{len(wrong)} of the quotes are not exact copies of the text." if wrong else ""

        schema = object_of({"findings": list_of(claim)})
        return Question(self.rubric, bullets(sections), data, schema, _ANSWER_TOKENS, objection)

    def _verified(self, claim: Mapping[str, str], batch: Sequence[_Piece]) -> Finding | None:
        quote = as_quoted(claim["quote"]).strip(" .,;:'")
        if len(quote.encode(errors="replace")) < _SHORTEST_QUOTE_BYTES:
            return None
        for piece in batch:
            if (number := piece.line_of(quote)) is not None:
                passage, section = piece.passage, claim["section"]
                line = passage.text.split("\n")[number - 1]
                return Finding(
                    section,
                    label=f"by the judge ({one_line(claim['reason'], 200).rstrip('.')})",
                    rewording=_REWORDING,
                    file=passage.file,
                    line=passage.line_in_file(number),
                    excerpt=excerpt_of(
                        line if excerpt_of(line) == line.strip() else claim["quote"]
                    ),
                    path=passage.path,
                    # Without the section, which a judge may choose differently next time.
                    id=finding_id(passage, "", line),
                    is_violation=self.gates and section == SAFETY,
                    found_by="judge",
                )
        return None


@dataclass(frozen=True, slots=True)
class _Piece:
    """A passage, or as much of one as a question holds."""

    passage: Passage
    start: int
    text: str

    @property
    def title(self) -> str:
        return f"{self.passage.file} {path_text(self.passage.path)}".strip()

    def line_of(self, quote: str) -> int | None:
        """Where in the passage it starts. It may run over wrapped lines."""
        lines = [
            f"{plain} " if (plain := as_quoted(line)) else "" for line in self.text.split("\n")
        ]
        offset = "".join(lines).find(quote)
        if offset < 0:
            return None
        lines_before = self.passage.text.count("\n", 0, self.start)
        return lines_before + bisect_right(list(accumulate(map(len, lines))), offset) + 1


def _spot(finding: Finding) -> tuple[object, ...]:
    """The judge adds nothing by naming a line that the screen has, unless as a violation."""
    return finding.file, finding.path, finding.line, finding.excerpt[:40]


def _batches(passages: Sequence[Passage]) -> Iterator[list[_Piece]]:
    batch: list[_Piece] = []
    size_chars = 0
    for passage in passages:
        if passage.may_be_secret:
            continue
        last_start = max(len(passage.text) - _OVERLAP_CHARS, 1)
        for start in range(0, last_start, _CHARS_IN_A_QUESTION - _OVERLAP_CHARS):
            piece = _Piece(passage, start, passage.text[start : start + _CHARS_IN_A_QUESTION])
            if size_chars + len(piece.text) > _CHARS_IN_A_QUESTION:
                yield batch
                batch, size_chars = [], 0
            batch.append(piece)
            size_chars += len(piece.text)
    if batch:
        yield batch
