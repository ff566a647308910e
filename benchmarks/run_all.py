"""Every benchmark, one after another. `make bench` installs their peers and runs this.

Speed is measured at the usual size and at ten times it. Run it on an idle machine.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
SPEECH, ANSWERS = "speech", "answers"
"""Folders of outside data under `REFERENCE_DATA`, which docs/accuracy.md describes."""
COMMANDS_BY_PART = {
    "usual": [
        ["suite_speed", "--inspect-python", sys.executable],
        ["scoring_speed"],
        ["latency_accuracy"],
        ["conversation_timing", SPEECH],
        ["render_speed", SPEECH],
        ["render_scale", SPEECH],
        ["persona_speed"],
        ["report_speed"],
    ],
    # Long audio and long guides are timed at two sizes by the commands above.
    "tenfold": [
        ["suite_speed", "--inspect-python", sys.executable, "--samples", "13780"],
        ["render_scale", SPEECH, "--only", "many", "--renders", "20000"],
        ["persona_speed", "packs", "--count", "10000"],
        ["report_speed", "--samples", "13780"],
    ],
    "accuracy": [
        ["outside_answers", ANSWERS, "--half", "1"],
        ["suite_verdicts"],
        ["gate_simulation"],
        ["render_pitch", SPEECH],
        ["render_affect", SPEECH],
        ["render_defects", SPEECH],
        ["render_faults", SPEECH],
        ["render_loudness", SPEECH],
        ["render_models", SPEECH],
        ["persona_gate"],
    ],
}


def run(name: str, arguments: list[str]) -> bool:
    data = os.environ.get("REFERENCE_DATA")
    if {SPEECH, ANSWERS} & set(arguments) and not data:
        print("Set REFERENCE_DATA to a folder that holds speech/ and answers/.")
        return False
    filled = [Path(data, each) if each in (SPEECH, ANSWERS) else each for each in arguments]
    return subprocess.run([sys.executable, HERE / f"{name}.py", *filled]).returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=COMMANDS_BY_PART)
    only = parser.parse_args().only
    unfinished = []
    for part in [only] if only else COMMANDS_BY_PART:
        for name, *arguments in COMMANDS_BY_PART[part]:
            print(f"\n== {name}, {part}", flush=True)
            if not run(name, arguments):
                unfinished.append(f"{name} ({part})")
    if unfinished:
        sys.exit(f"These did not run, or missed a target: {', '.join(unfinished)}")


if __name__ == "__main__":
    main()
