"""A user's function in the place of a server."""

from __future__ import annotations

import inspect
import json
import threading
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import nullcontext
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pytest

from pytest_voiceeval.errors import RequestError, UsageError
from pytest_voiceeval.exchange import Answer, Request
from pytest_voiceeval.plugin.hook_calls import TARGET_HOOK, as_request, blaming
from pytest_voiceeval.plugin.settings import Settings
from pytest_voiceeval.providers.chat.request import request_key
from pytest_voiceeval.providers.conversation import Conversation, Reply, Timing, ToolCall
from pytest_voiceeval.providers.redaction import Secrets

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop


def find_own_target(config: pytest.Config, settings: Settings) -> OwnTarget | None:
    try:
        with blaming(TARGET_HOOK):
            function = config.hook.pytest_voiceeval_target(config=config, model=settings.model)
    except RequestError as error:
        raise UsageError(str(error)) from error
    if function is not None and not callable(function):
        raise UsageError(f"{TARGET_HOOK} must return a function, not {type(function).__name__}.")
    return None if function is None else OwnTarget(function, settings.request_timeout_s)


class OwnTarget:
    speaks = False

    def __init__(self, function: Callable[[Request], object], timeout_s: float) -> None:
        self._function = function
        self._timeout_s = timeout_s
        self._lock = threading.Lock()
        self._secrets = Secrets.of_environment()

    def __str__(self) -> str:
        return str(getattr(self._function, "__name__", type(self._function).__name__))

    def session(self) -> nullcontext[OwnTarget]:
        return nullcontext(self)

    def ask(self, conversation: Conversation) -> Reply:
        """On a thread of its own, which is left behind if the function hangs."""
        request, future = as_request(conversation), Future[Reply]()
        threading.Thread(target=self._answer, args=(request, future), daemon=True).start()
        try:
            return self._secrets.hide_in_reply(future.result(self._timeout_s))
        except TimeoutError:
            message = f"{self} timed out after {self._timeout_s:g} s (--request-timeout)"
            raise RequestError(message, "timed out") from None

    def _answer(self, request: Request, future: Future[Reply]) -> None:
        key = request_key([dict(message) for message in request.messages])
        started_s = time.perf_counter()
        try:
            with blaming(TARGET_HOOK):
                returned = self._function(request)
                if inspect.iscoroutine(returned):
                    returned = self._awaited(returned)
                future.set_result(_as_reply(returned, time.perf_counter() - started_s, key))
        except BaseException as error:
            future.set_exception(error)

    def _awaited(self, coroutine: Coroutine[Any, Any, object]) -> object:
        import asyncio

        with self._lock:
            loop = self._loop
        return asyncio.run_coroutine_threadsafe(coroutine, loop).result()

    @cached_property
    def _loop(self) -> AbstractEventLoop:
        """One for the run, since an asynchronous client is tied to the loop that first used it."""
        import asyncio

        loop = asyncio.new_event_loop()
        threading.Thread(target=loop.run_forever, daemon=True).start()
        return loop


def _as_reply(returned: object, total_s: float, key: str) -> Reply:
    answer = Answer(returned) if isinstance(returned, str) else returned
    if not isinstance(answer, Answer):
        raise TypeError(f"the target must return text or an Answer, not {type(answer).__name__}")
    if not (isinstance(answer.text, str) and isinstance(answer.audio, bytes | None)):
        raise TypeError("an Answer's `text` must be text, and its `audio` bytes or None")
    calls = tuple(
        ToolCall(str(name), json.dumps(dict(arguments), ensure_ascii=False))
        for name, arguments in answer.calls
    )
    return Reply(
        content=answer.text,
        calls=calls,
        audio=answer.audio,
        finish_reason="stop",
        timing=Timing(total_s, total_s, None if answer.audio is None else total_s),
        request_key=key,
    )
