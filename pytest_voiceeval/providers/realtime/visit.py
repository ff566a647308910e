"""One sample's rounds, in one session with a Realtime server."""

from __future__ import annotations

import time
from dataclasses import replace

from pytest_voiceeval.providers.adapting import adapted
from pytest_voiceeval.providers.chat.dialect import Dialect
from pytest_voiceeval.providers.conversation import AssistantTurn, Conversation, Reply
from pytest_voiceeval.providers.http import TransientError
from pytest_voiceeval.providers.realtime import turns
from pytest_voiceeval.providers.realtime.endpoint import SocketEndpoint
from pytest_voiceeval.providers.realtime.request import Opening, delete_event, result_events
from pytest_voiceeval.providers.realtime.response import Event
from pytest_voiceeval.providers.realtime.session import Session, open_session
from pytest_voiceeval.results import JsonObject


class Visit:
    """For one thread. A session that is lost between rounds is built again."""

    def __init__(
        self, endpoint: SocketEndpoint, model: str, dialect: Dialect, is_probe: bool = False
    ) -> None:
        self._endpoint = endpoint
        self._model = model
        self._dialect = dialect
        self._is_probe = is_probe
        self._session: Session | None = None
        self._asked: Conversation | None = None
        self._call_ids: tuple[str, ...] = ()
        self._clock_start_s = 0.0
        self.announced: Event = {}
        """The session as the server first described it."""

    def attempt(self, conversation: Conversation) -> tuple[Reply, float]:
        """Also gives the moment from which the reply's times count."""
        began_s = self._clock_start_s = time.perf_counter()
        try:
            if self._session is not None and (results := self._results_in(conversation)):
                reply, started_s = self._ask_for_reply(self._session, results)
            else:
                self.close()
                reply, started_s = self._begin(conversation)
        except BaseException as error:
            self.close()
            if isinstance(error, TransientError):
                error.untimed_s = self._clock_start_s - began_s
            raise
        self._asked, self._call_ids = conversation, tuple(call.id for call in reply.calls)
        return reply, started_s

    def close(self) -> None:
        if self._session is not None:
            self.announced = self._session.announced
            self._session.close()
            self._session = None

    def _results_in(self, conversation: Conversation) -> list[JsonObject]:
        """None, unless the conversation is this session's and then the results of its calls."""
        *earlier, last = conversation.turns
        is_same = replace(conversation, turns=tuple(earlier)) == self._asked
        if not (is_same and isinstance(last, AssistantTurn) and all(self._call_ids)):
            return []
        if tuple(call.id for call in last.calls) != self._call_ids:
            return []
        return result_events(self._call_ids, last.results)

    def _begin(self, conversation: Conversation) -> tuple[Reply, float]:
        opening = Opening.of(adapted(conversation, self._dialect), self._dialect)
        # A sample may wait behind other xdist workers, whose sessions this process cannot see.
        attempts = 1 if self._is_probe else 1 + self._endpoint.retries
        patience_s = attempts * self._endpoint.timeout_s
        session = self._session = open_session(
            self._endpoint, self._model, self._dialect, opening.settings, patience_s
        )
        self._clock_start_s = time.perf_counter()
        if opening.utterance is None:
            return self._ask_for_reply(session, [*opening.before, *opening.after])
        if not self._dialect.detects_turns:
            events = [*opening.before, *opening.utterance.events()]
            if self._is_probe:
                turns.commit_by_hand(session, events)
                events = []
            return self._ask_for_reply(session, [*events, *opening.after])

        with session.deadline():
            session.send(opening.before)
        self._clock_start_s += opening.utterance.speech_end_s
        turn = turns.speak(session, opening.utterance, wants_reply=not opening.after)
        if not opening.after:
            return turn.reply(), turn.speech_end_s
        # The recorded calls take the place of any answer that the server gave unasked.
        deletions = map(delete_event, turn.answered_item_ids)
        reply, started_s = self._ask_for_reply(session, [*deletions, *opening.after])
        return replace(reply, input_transcript=turn.transcript), started_s

    def _ask_for_reply(self, session: Session, events: list[JsonObject]) -> tuple[Reply, float]:
        return turns.ask_for_reply(session, events, ends_turns=not self._dialect.detects_turns)
