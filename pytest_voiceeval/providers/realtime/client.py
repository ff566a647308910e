"""A model behind a Realtime server."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial

from pytest_voiceeval.errors import ServerUnusableError
from pytest_voiceeval.providers.chat.dialect import ServerProfile
from pytest_voiceeval.providers.chat.request import messages, request_key
from pytest_voiceeval.providers.conversation import Conversation, Model, Reply, Retry
from pytest_voiceeval.providers.health import Health
from pytest_voiceeval.providers.lag import LagMonitor
from pytest_voiceeval.providers.probing import Needs
from pytest_voiceeval.providers.realtime.endpoint import SocketEndpoint
from pytest_voiceeval.providers.realtime.probe import Probe
from pytest_voiceeval.providers.realtime.visit import Visit


class RealtimeModel:
    """Safe to share between threads. Each sample has a session of its own."""

    def __init__(self, endpoint: SocketEndpoint, profile: ServerProfile, needs: Needs) -> None:
        self._endpoint = endpoint
        self._profile = profile
        probe = Probe(endpoint, profile.model, needs)
        self._health = Health(endpoint.address, partial(probe.send, profile.dialect))
        self._lag = LagMonitor()

    @contextmanager
    def session(self) -> Iterator[Model]:
        with closing(Visit(self._endpoint, self._profile.model, self._profile.dialect)) as visit:
            ask = partial(self._health.watch, partial(self._send, visit))
            yield _InSession(self._profile.speaks, ask)

    def close(self) -> None:
        self._endpoint.close()
        self._lag.close()

    def _send(self, visit: Visit, conversation: Conversation) -> Reply:
        if conversation.tools and "tools" in self._profile.ignored:
            # Listed in the prompt unasked, each call would be spoken aloud and fail as a leak.
            raise ServerUnusableError(
                f"the server at {self._endpoint.address} takes tools and never shows them to its "
                "model: the prompt has no more tokens with them. Check the model's chat template. "
                "If the agent has tools of its own, add --tools-in request."
            )
        failed: list[Retry] = []
        attempt = partial(visit.attempt, conversation)
        reply, started_s = self._endpoint.retrying(attempt, failed=failed)
        reply = self._endpoint.secrets.hide_in_reply(self._lag.with_lag(reply, started_s))
        return replace(reply.after(failed), request_key=request_key(messages(conversation)))


@dataclass(frozen=True, slots=True)
class _InSession:
    speaks: bool
    _ask: Callable[[Conversation], Reply]

    def ask(self, conversation: Conversation) -> Reply:
        return self._ask(conversation)
