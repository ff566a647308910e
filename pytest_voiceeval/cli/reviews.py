"""The parts of `voiceeval evaluate` that need a reader. A plain audit never imports this."""

from __future__ import annotations

import argparse
import os
import sys
from dataclasses import dataclass

from pytest_voiceeval.cli.judge_options import say_progress
from pytest_voiceeval.cli.readers import file_reader, judge_reader
from pytest_voiceeval.persona.evaluation import Evaluation
from pytest_voiceeval.persona.review.review_json import black_box_json, semantic_json
from pytest_voiceeval.persona.review.scores import Review
from pytest_voiceeval.persona.review.semantic import review_pack
from pytest_voiceeval.providers.judge.rubric import load_rubric
from pytest_voiceeval.report.review_terminal import black_box_lines, semantic_lines
from pytest_voiceeval.results import JsonObject


@dataclass(frozen=True, slots=True)
class ReviewOutput:
    review: Review
    fields: JsonObject
    lines: list[str]
    error: str
    """Why the command must exit 1: the agent or the judge gave nothing usable."""


class Reviews:
    """Made before any work, so that a missing key is found first."""

    def __init__(self, options: argparse.Namespace) -> None:
        self._options = options
        self._judge = judge_reader(options)
        self._reader = self._judge if options.answer is None else file_reader(options.answer)
        self._encoding = sys.stdout.encoding or "utf-8"

    def semantic(self, evaluation: Evaluation) -> ReviewOutput:
        mode, rubric = self._options.semantic, load_rubric("semantic", self._options.rubrics)
        review = review_pack(evaluation, mode, rubric, self._reader)
        fields = semantic_json(review, mode, evaluation.profile.severity("Soul"))
        lines = semantic_lines(evaluation, review, mode, self._encoding)
        return ReviewOutput(review, fields, lines, _judge_error(review))

    def black_box(self) -> ReviewOutput:
        from pytest_voiceeval.persona.review.black_box import NO_TIER, Agent, BlackBoxReview

        options, agent = self._options, None
        if options.url is not None:
            agent = Agent(
                url=options.url,
                api_key=os.environ.get("VOICEEVAL_API_KEY", ""),
                model=options.model or "",
                may_probe=options.consent,
                timeout_s=options.request_timeout,
                retries=options.retries,
                ca_file=options.ca_file,
            )
        reviewer = BlackBoxReview(self._reader, options.rubrics, say_progress)
        report = reviewer.run(agent, options.observe or ())
        error = _judge_error(report.review)
        if report.is_unreachable and report.tier is NO_TIER:
            error = "the agent could not be reached, so nothing was reviewed."
        lines = black_box_lines(report, self._encoding)
        return ReviewOutput(report.review, black_box_json(report), lines, error)

    def close(self, outcome: ReviewOutput) -> None:
        if self._judge is not None:
            self._judge.say_usage()
        if outcome.review.status == "awaiting_answer" and not self._options.consent:
            say_progress("To have the answer verified and capped, save it and add --answer FILE.")


def _judge_error(review: Review) -> str:
    return review.why if review.status == "unanswered" else ""
