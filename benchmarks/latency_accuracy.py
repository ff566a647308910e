"""The latency that a run reports, beside a bare client's, on an idle and on a loaded machine.

The server streams as vLLM-Omni does: words, then the first audio at a known time.
"""

import argparse
import asyncio
import base64
import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
from suite_speed import SAMPLE_COUNT, write_project

WORDS = "Your appointment is at half past two, so please take a seat.".split()
FIRST_AUDIO_S = 0.3
PIECE_BYTES = 9600
WORD_INTERVAL_S = 0.01
LAST_CHUNK = b"0\r\n\r\n"
SLOW_HOOK = """
import time

def pytest_voiceeval_score(answer, sample):
    end_s = time.thread_time() + 0.01
    while time.thread_time() < end_s:
        pass
"""


def http_chunk(modality: str, content: str, finish_reason: str | None = None) -> bytes:
    choice = {"index": 0, "delta": {"content": content}, "finish_reason": finish_reason}
    event = f"data: {json.dumps({'modality': modality, 'choices': [choice]})}\n\n".encode()
    return b"%x\r\n%s\r\n" % (len(event), event)


def timetable(pcm: bytes) -> list[tuple[float, bytes]]:
    """What to send, and how long after the request."""
    head = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
    sends = [(0.0, head)]
    for number, word in enumerate(WORDS):
        sends.append((0.1 + number * WORD_INTERVAL_S, http_chunk("text", f"{word} ")))
    for start in range(0, len(pcm), PIECE_BYTES):
        piece = base64.b64encode(pcm[start : start + PIECE_BYTES]).decode()
        sends.append((FIRST_AUDIO_S, http_chunk("audio", piece)))
    ending = http_chunk("audio", "", "stop") + b"e\r\ndata: [DONE]\n\n\r\n" + LAST_CHUNK
    return [*sends, (sends[-1][0], ending)]


async def serve(pcm: bytes) -> None:
    sends = timetable(pcm)

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while head := (await reader.readuntil(b"\r\n\r\n")).lower():
                if head.startswith(b"get"):
                    writer.write(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n")
                    continue
                await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
                started_s = time.perf_counter()
                for after_s, content in sends:
                    await asyncio.sleep(started_s + after_s - time.perf_counter())
                    writer.write(content)
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    server = await asyncio.start_server(answer, "127.0.0.1", 0, limit=2**22, backlog=1024)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


async def bare_client(port: int, concurrency: int) -> list[float]:
    """Sends as many bytes as a sample has, and only looks for the first audio."""
    body, first_audio_s = bytes(175_000), []
    request = b"POST / HTTP/1.1\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)

    async def ask_in_turn() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port, limit=2**22)
        for _ in range(SAMPLE_COUNT // concurrency):
            started_s = time.perf_counter()
            writer.write(request)
            await reader.readuntil(b'"audio"')
            first_audio_s.append(time.perf_counter() - started_s)
            await reader.readuntil(b"\r\n" + LAST_CHUNK)
        writer.close()

    await asyncio.gather(*(ask_in_turn() for _ in range(concurrency)))
    return first_audio_s


def our_evidence(folder: Path, port: int, concurrency: int) -> list[dict]:
    options = ["--url", f"http://127.0.0.1:{port}", "--concurrency", str(concurrency)]
    command = [sys.executable, "-m", "pytest", "-q", "--suite", "desk", "--run-name", "run"]
    subprocess.run([*command, *options], cwd=folder, check=True, capture_output=True)
    lines = (folder / "runs" / "run" / "results.jsonl").read_text().splitlines()
    shutil.rmtree(folder / "runs")
    return [json.loads(line)["evidence"] for line in lines]


@contextmanager
def running(*arguments: object) -> Iterator[subprocess.Popen]:
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


def percentiles(seconds: list[float]) -> str:
    median_ms, p95_ms = 1000 * np.percentile(seconds, [50, 95])
    return f"median {median_ms:,.0f} ms, p95 {p95_ms:,.0f} ms"


def compare(folder: Path, port: int, concurrency: int, busy_count: int) -> None:
    with ExitStack() as exits:
        for _ in range(busy_count):
            exits.enter_context(running("-c", "while True: pass"))
        bare_s = asyncio.run(bare_client(port, concurrency))
        evidence = our_evidence(folder, port, concurrency)
    reported_s = [one["timing"]["first_audio_s"] for one in evidence]
    less_lag_s = [one["timing"]["first_audio_s"] - one.get("lag_s", 0) for one in evidence]
    print(f"--concurrency {concurrency}, beside {busy_count} busy processes")
    print(f"  bare client:   {percentiles(bare_s)}")
    print(f"  reported:      {percentiles(reported_s)}")
    print(f"  less our lag:  {percentiles(less_lag_s)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--serve", type=Path, metavar="PCM16_FILE", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        asyncio.run(serve(options.serve.read_bytes()))
        return
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        write_project(folder, SAMPLE_COUNT)
        with running(__file__, "--serve", folder / "reply.pcm") as server:
            port = int(server.stdout.readline())
            for concurrency, busy_count in ((64, 0), (64, 16)):
                compare(folder, port, concurrency, busy_count)
            print("With a hook that computes for 10 ms on each sample:")
            (folder / "conftest.py").write_text(SLOW_HOOK)
            compare(folder, port, 64, 4)


if __name__ == "__main__":
    main()
