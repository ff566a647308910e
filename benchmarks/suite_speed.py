"""The speed and memory of a suite run, beside Inspect AI. docs/speed.md has the method."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile
from process_cost import Cost, measure, median
from scipy.signal import resample_poly

HERE = Path(__file__).parent
FRONT_DESK = HERE.parent / "suites" / "front_desk"
SAMPLES_FILE = "suites/desk/samples.jsonl"
SAMPLE_COUNT = 1378
CLIP_S = 4
VISITOR_RATE_HZ = 16_000
CONCURRENCY = 16
LATENCY_S = 0.2


def speech_clips() -> list[np.ndarray]:
    """The bundled suite's audio, end to end, cut into equal clips."""
    recordings = [soundfile.read(path)[0] for path in sorted(FRONT_DESK.glob("audio/en*"))]
    joined, size = np.concatenate(recordings), CLIP_S * VISITOR_RATE_HZ
    return [0.7 * joined[start : start + size] for start in range(0, len(joined) - size, size)]


def write_project(folder: Path, count: int) -> None:
    """Each of the first 1,378 samples has a file of audio, and any others use those again."""
    clips = speech_clips()
    reply = resample_poly(clips[0], 3, 2)
    (folder / "reply.pcm").write_bytes((reply * 32767).astype("<i2").tobytes())
    (folder / "test_trivial.py").write_text("def test_trivial():\n    pass\n")
    (folder / "audio").mkdir()
    for number in range(SAMPLE_COUNT):
        soundfile.write(folder / f"audio/{number}.wav", clips[number % len(clips)], VISITOR_RATE_HZ)

    bundled = map(json.loads, (FRONT_DESK / "samples.jsonl").read_text("utf-8").splitlines())
    english = [line for line in bundled if line["lang"] == "en"]
    (folder / "suites" / "desk").mkdir(parents=True)
    lines = (json.dumps(sample(english[n % len(english)], n)) + "\n" for n in range(count))
    (folder / SAMPLES_FILE).write_text("".join(lines))


def sample(model: dict, number: int) -> dict:
    """One request each, so that both tools send the same number."""
    reference = f"Your appointment is at half past two, in room {number}."
    return model | {
        "id": f"d{number}#1",
        "kind": "reply",
        "history": [turn for turn in model["history"] if turn.get("text")],
        "user": model["user"] | {"audio": f"audio/{number % SAMPLE_COUNT}.wav"},
        "after": [],
        "expected": {"calls": [], "reference": reference, "facts": ["14:30"]},
    }


@contextmanager
def server(folder: Path, latency_s: float = 0.0, form: str = "whole") -> Iterator[str]:
    command = [
        sys.executable,
        HERE / "instant_server.py",
        folder / "reply.pcm",
        str(latency_s),
        form,
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield f"http://127.0.0.1:{process.stdout.readline().strip()}"
        finally:
            process.terminate()


def run_pytest(folder: Path, *arguments: str, repeats: int = 1) -> Cost:
    costs = []
    for _ in range(repeats):
        costs.append(measure([sys.executable, "-m", "pytest", "-q", *arguments], folder))
        shutil.rmtree(folder / "runs", ignore_errors=True)
    return median(costs)


def run_suite(folder: Path, url: str, *arguments: str, repeats: int = 1) -> Cost:
    common = ["--suite", "desk", "--url", url, "--concurrency", str(CONCURRENCY)]
    return run_pytest(folder, *common, "--junitxml=junit.xml", *arguments, repeats=repeats)


def time_one_sample(folder: Path) -> None:
    with server(folder) as url:
        one = [f"{SAMPLES_FILE}::d700#1", "--url", url]
        run_pytest(folder, *one)
        singles, trivials = [], []
        for _ in range(9):
            singles.append(run_pytest(folder, *one))
            trivials.append(run_pytest(folder, "test_trivial.py"))
    single_s, trivial_s = median(singles).wall_s, median(trivials).wall_s
    print(f"one sample: {single_s:.2f} s, {single_s / trivial_s:.2f} times {trivial_s:.2f} s")


def time_instant_server(folder: Path, count: int, inspect_python: str | None) -> None:
    repeats = 3 if count <= SAMPLE_COUNT else 1
    for form, title in (("whole", "whole replies"), ("omni", "streamed as by vLLM-Omni")):
        with server(folder, form=form) as url:
            ours = run_suite(folder, url, repeats=repeats)
        print(f"{title}: {ours}")
        # Inspect AI takes 3 GB for 1,378 streamed replies, so it is not given more.
        if inspect_python and (form == "whole" or count <= SAMPLE_COUNT):
            with server(folder, form=form) as url:
                arguments = [SAMPLES_FILE, url, "logs", str(CONCURRENCY), form]
                peer = measure([inspect_python, HERE / "inspect_peer.py", *arguments], folder)
            print(f"Inspect AI: {peer}, {peer.cpu_s / ours.cpu_s:.1f} times our CPU")
    with server(folder, form="streamed") as url:
        print(f"streamed in 20 pieces: {run_suite(folder, url, repeats=repeats)}")


def time_slow_server(folder: Path, count: int) -> None:
    ideal_s = count * LATENCY_S / CONCURRENCY
    with server(folder, LATENCY_S) as url:
        for workers in ("0", "2"):
            wall_s = run_suite(folder, url, "-n", workers).wall_s
            print(f"200 ms latency, -n {workers}: {wall_s:.1f} s, {wall_s / ideal_s:.2f} of ideal")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inspect-python", help="a Python that has inspect-ai and openai")
    parser.add_argument("--samples", type=int, default=SAMPLE_COUNT, help="at least 1,378")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        write_project(folder, options.samples)
        print(f"{options.samples:,} samples")
        time_one_sample(folder)
        time_instant_server(folder, options.samples, options.inspect_python)
        time_slow_server(folder, options.samples)


if __name__ == "__main__":
    main()
