"""The real speech that the render benchmarks read. `docs/accuracy.md` gives its layout."""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path

from pytest_voiceeval.audio.reading import Clip, decode_audio


@dataclass(frozen=True)
class Recording:
    path: Path
    clip: Clip
    row: dict


def speech_folder(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("speech", type=Path, help="the folder with pitch/, emotion/ and tts/")
    return parser.parse_args().speech


def read_recordings(folder):
    lines = (folder / "manifest.jsonl").read_text(encoding="utf-8").splitlines()
    rows = [json.loads(line) for line in lines]
    return [
        Recording(folder / row["audio"], decode_audio((folder / row["audio"]).read_bytes()), row)
        for row in rows
    ]


def whole_sentences(speech):
    """Every clean clip but Emo-DB's, which are cut to 2 s, often in mid-word."""
    recordings = [
        recording
        for name in ("pitch", "tts", "emotion")
        for recording in read_recordings(speech / name)
    ]
    return [recording for recording in recordings if recording.row.get("corpus") != "emodb"]
