"""`audio.matches_text` with a real recogniser, on front_desk's clips. Needs the `models` extra."""

import argparse
import json
import random
import re
from collections import Counter, defaultdict

import numpy as np
import soundfile
from verdict_audio import encoded
from verdict_cases import FRONT_DESK

from pytest_voiceeval.audio.reading import decode_audio
from pytest_voiceeval.providers.asr import build_recogniser
from pytest_voiceeval.providers.conversation import Reply
from pytest_voiceeval.suite.checks.registry import AnsweredSample
from pytest_voiceeval.suite.checks.speech import check_heard
from pytest_voiceeval.suite.response import Move, Response
from pytest_voiceeval.suite.sample import Expected, Sample

NAME = re.compile(r"\b[A-ZÉ]\w+ [A-Z]\w+(?=[,. ])")


def takes(line, other_text, hear):
    """The kind of take, the reply's text and what was heard."""
    speech, rate_hz = soundfile.read(FRONT_DESK / line["user"]["audio"], dtype="float32")
    text = line["user"]["text"]

    def heard(samples):
        return hear(decode_audio(encoded(samples, rate_hz)), line["lang"])

    whole = heard(speech)
    yield "right", text, whole
    yield "another sentence", other_text, whole
    yield "last sentence unsaid", f"{text} {other_text}", whole
    if NAME.search(text, 1):
        yield "another name", text[0] + NAME.sub("Bruno Keller", text[1:], count=1), whole
    yield "stops halfway", text, heard(speech[: len(speech) // 2])
    yield "said twice", text, heard(np.tile(speech, 2))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--asr", default="whisper/base")
    parser.add_argument("--clips", type=int, default=24, help="per language")
    options = parser.parse_args()
    recogniser = build_recogniser(options.asr)
    rows = (FRONT_DESK / "samples.jsonl").read_text(encoding="utf-8").splitlines()
    line_by_clip = {line["user"]["audio"]: line for line in map(json.loads, rows)}
    counts = defaultdict(Counter)
    for language in ("en", "fr"):
        lines = [line for line in line_by_clip.values() if line["lang"] == language]
        lines = random.Random(0).sample(lines, options.clips)
        sample = Sample("case", Expected(language=language))
        for line, other in zip(lines, [*lines[1:], lines[0]], strict=True):
            for kind, text, heard in takes(line, other["user"]["text"], recogniser.transcribe):
                response = Response((Move(Reply(text)),), server_speaks=True, heard=heard)
                check = check_heard(AnsweredSample(sample, response))
                counts[kind, language][check.verdict] += 1
                if (check.verdict == "pass") != (kind == "right"):
                    print(f"{kind}, {check.verdict}: {text!r} <- {heard!r}", flush=True)
    print("\n| Take | Language | Clips | Fail | Review | Pass |\n|---|---|---|---|---|---|")
    for (kind, language), verdicts in sorted(counts.items()):
        cells = " | ".join(str(verdicts[verdict]) for verdict in ("fail", "review", "pass"))
        print(f"| {kind} | {language} | {verdicts.total()} | {cells} |")


if __name__ == "__main__":
    main()
