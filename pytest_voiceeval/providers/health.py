"""Telling a few bad samples from a server that has died."""

from __future__ import annotations

import threading
from collections.abc import Callable

from pytest_voiceeval.errors import RequestError, ServerUnusableError
from pytest_voiceeval.providers.address import Address
from pytest_voiceeval.providers.conversation import Conversation, Reply

_FAILURES_BEFORE_A_PROBE = 5


class Health:
    """Safe to share between threads. Once the server is found unusable, nothing more is sent."""

    def __init__(self, address: Address, probe: Callable[[], Reply | None]) -> None:
        """`probe` asks what the server once answered."""
        self._address = address
        self._probe = probe
        self._lock = threading.Lock()
        self._failure_count = 0
        self._explained_count = 0
        """How many of the failures the server is known to have outlived."""
        self._why_unusable = ""

    def watch(self, send: Callable[[Conversation], Reply], conversation: Conversation) -> Reply:
        if self._why_unusable:
            raise ServerUnusableError(self._why_unusable)
        earlier_count = self._failure_count
        try:
            reply = send(conversation)
        except RequestError as error:
            self._note_failure(error)
            raise
        except ServerUnusableError as error:
            self._why_unusable = str(error)
            raise
        # A slow reply says nothing of the failures that came while it was on its way.
        self._explained_count = max(self._explained_count, earlier_count)
        return reply

    def _note_failure(self, error: RequestError) -> None:
        with self._lock:
            self._failure_count += 1
            is_suspect = self._failure_count - self._explained_count >= _FAILURES_BEFORE_A_PROBE
            if not self._why_unusable and (is_suspect or error.cause == "cannot connect"):
                self._why_unusable = self._diagnose(error)
                self._explained_count = self._failure_count
        if self._why_unusable:
            raise ServerUnusableError(self._why_unusable) from error

    def _diagnose(self, error: RequestError) -> str:
        """Why the server is unusable, or an empty string if it is well."""
        try:
            is_well = self._probe() is not None
        except RequestError:
            # The probe was unlucky if a sample that was sent meanwhile got its reply.
            is_well = self._explained_count == self._failure_count
        except ServerUnusableError as refusal:
            return str(refusal)
        return "" if is_well else not_answering(self._address, error)


def not_answering(address: Address, error: RequestError) -> str:
    remedy = "Check that the server is running and that --url is its address."
    if error.cause == "HTTP 429":
        remedy = "Check the key's quota, or lower --concurrency."
    if error.cause == "no free session":
        return f"the server at {address} is full: {error}"
    if error.cause == "server error":
        return f"the server at {address} answers only with errors: {error}."
    return f"the server at {address} is not answering: {error}. {remedy}"
