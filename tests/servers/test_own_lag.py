"""Our own delay is measured, and never held against a server."""

from tests.project import talk

# A C call that keeps the interpreter to itself, as a long parse does, while a reply is on its way.
STALLING = """
import ctypes
import threading

def pytest_voiceeval_request(request):
    threading.Timer(0.1, ctypes.PyDLL(None).usleep, [2_000_000]).start()
"""


def test_a_latency_gate_does_not_blame_the_server_for_our_lag(project, server):
    project.write_suite(talk("one"))
    project.pytester.makeconftest(STALLING)
    server.latency_s = 0.3
    run = project.run("--gate", "p95 first_audio <= 1500ms", "--run-name", "late")
    assert project.results()["one"]["evidence"]["lag_s"] > 1.5
    run.stdout.fnmatch_lines(["Warning: this machine fell behind*", "*cannot conclude*own lag*"])
    assert (run.ret, project.outcomes()["p95 first_audio"]) == (1, "error")

    replayed = project.pytest("--replay=runs/late", "--gate", "p95 first_audio <= 1500ms")
    replayed.stdout.fnmatch_lines(["*cannot conclude*own lag*"])


def test_a_slow_server_still_fails(project, server):
    project.write_suite(talk("one"))
    server.latency_s = 2
    run = project.run("--gate", "p95 first_audio <= 100ms")
    assert (run.ret, project.outcomes()["p95 first_audio"]) == (1, "failure")
