"""A server that loses requests is not a dead one, and its faults are nobody's verdict."""

import random
from collections import Counter
from itertools import count

import pytest

from pytest_voiceeval.errors import RequestError, ServerUnusableError
from pytest_voiceeval.providers.address import Address
from pytest_voiceeval.providers.chat.probe import learn_server
from pytest_voiceeval.providers.conversation import Reply
from pytest_voiceeval.providers.health import Health
from pytest_voiceeval.providers.http import Endpoint
from pytest_voiceeval.providers.probing import Needs
from tests.chat_server import Raw, Say, http_error, openai_stream, voice
from tests.project import talk
from tests.servers.chat import omni_stream

SAMPLE_COUNT = 1378
TIMEOUT_S = 0.5
RIGHT, WRONG = Say("Bonjour, je vous écoute."), Say("Hello, how can I help you today?")
STALL = Raw(None, delay_s=2 * TIMEOUT_S)


def lose_a_fifth(server):
    """Probes too. A cut reply would pass if it were scored, or fail if it lost its words."""
    chance, body = random.Random(8), openai_stream(RIGHT).body
    before_finish = body.rindex(b"data:", 0, body.index(b'"stop"'))

    def fault(request):
        if chance.random() >= 0.2:
            return None
        cut = body[: chance.randrange(before_finish)]
        promised = {"Content-Length": len(body), "Connection": "close"}
        cuts = [Raw(cut), Raw(cut, headers=promised), Raw(body[:before_finish])]
        return chance.choice([Raw(None), STALL, http_error(429), chance.choice(cuts)])

    server.intercept = fault


@pytest.mark.parametrize("options", [(), ("--retries", "0", "-n", "2")], ids=["default", "xdist"])
def test_every_sample_ends_with_one_result_that_no_fault_decided(project, server, options):
    ids = [f"s{number:04}" for number in range(SAMPLE_COUNT)]
    project.write_suite(*map(talk, ids))
    server.speaks, server.script = False, dict.fromkeys(ids[::50], WRONG)
    lose_a_fifth(server)
    run = project.run("--concurrency=64", f"--request-timeout={TIMEOUT_S}", "--tb=no", *options)

    verdicts = project.verdicts()
    assert (run.ret, sorted(verdicts)) == (1, ids)
    assert '"complete"' in (project.run_folder() / "run.json").read_text()
    for sample_id, verdict in verdicts.items():
        assert verdict in ("error", "fail" if sample_id in server.script else "pass")
    error_count = Counter(verdicts.values())["error"]
    assert Counter(project.outcomes().values())["error"] == error_count
    if "--retries" in options:
        assert server.asked_ids() == ids
        assert 0.15 < error_count / SAMPLE_COUNT < 0.5
    else:
        assert error_count / SAMPLE_COUNT < 0.1


def test_a_stream_cut_between_any_two_events_is_an_error(project, server):
    """Here speech follows the text, which has a finish reason of its own."""
    events = omni_stream(Say(RIGHT.text, samples=voice())).body.split(b"\n\n")
    events.insert(2, events[-3].replace(b'"audio"', b'"text"'))
    assert b'"stop"' in events[2]
    last_audio = max(n for n, event in enumerate(events) if b'"modality"' in event)
    cuts = {f"cut{n}": Raw(b"\n\n".join([*events[:n], b""])) for n in range(last_audio + 1)}
    server.script = cuts | {"whole": Raw(b"\n\n".join(events))}
    project.write_suite(*map(talk, server.script))
    project.run("--retries=0")
    assert project.verdicts() == dict.fromkeys(cuts, "error") | {"whole": "pass"}


@pytest.mark.parametrize("fault", [Raw(None), STALL, http_error(429), Raw(b'{"data": [{"i')])
def test_a_run_starts_after_three_faults_in_a_row(server, monkeypatch, fault):
    handler = server.RequestHandlerClass
    send, numbers = handler._send, count()
    monkeypatch.setattr(
        handler, "_send", lambda self, raw: send(self, fault if next(numbers) < 3 else raw)
    )
    endpoint = Endpoint(Address.parse(server.url), TIMEOUT_S, retries=0)
    assert learn_server(endpoint, "", Needs()).model == "first-model"
    endpoint.close()


def drop(_=None):
    raise RequestError("the connection dropped", "connection dropped")


def test_a_reply_from_before_the_death_does_not_hide_it():
    health = Health(Address.parse("localhost"), probe=drop)

    def slow_success(_):
        for _ in range(4):
            with pytest.raises(RequestError):
                health.watch(drop, None)
        return Reply()

    health.watch(slow_success, None)
    with pytest.raises(ServerUnusableError, match="not answering"):
        health.watch(drop, None)


def test_an_unlucky_probe_does_not_end_a_run_whose_samples_are_answered():
    def probe():
        health.watch(lambda _: Reply(), None)
        drop()

    health = Health(Address.parse("localhost"), probe)
    for _ in range(12):
        with pytest.raises(RequestError):
            health.watch(drop, None)
