"""What a chat server's template leaves out of the prompt, and the dialect that makes up for it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial

from pytest_voiceeval.errors import RequestError, ServerUnusableError
from pytest_voiceeval.providers.address import Address
from pytest_voiceeval.providers.agents import read_json
from pytest_voiceeval.providers.chat.dialect import Dialect, Part, ServerProfile
from pytest_voiceeval.providers.conversation import Conversation, Reply
from pytest_voiceeval.providers.dropping import TokenCounts, names_its_tool, repeats_speech
from pytest_voiceeval.providers.http import Endpoint
from pytest_voiceeval.providers.probing import Needs, NoAudioError

AskIn = Callable[[Dialect, int, Conversation], Reply | None]
"""The number is the most tokens that the reply needs."""
Props = dict[Part, bool]

_TOKENS_TO_COUNT = 8
_TOKENS_TO_ANSWER = 200
_PROPS_TIMEOUT_S = 2.0
_CAPABILITY_BY_PART: dict[Part, str] = {
    "tools": "supports_tools",
    "calls": "supports_tool_calls",
    "system": "supports_system_role",
}


def read_props(endpoint: Endpoint) -> Props:
    """What llama.cpp says that its template passes on."""
    try:
        props = endpoint.request("/props", read_json, timeout_s=_PROPS_TIMEOUT_S, retries=0)
    except (RequestError, ServerUnusableError):
        return {}
    match props:
        case {"chat_template_caps": dict(capabilities)}:
            said = {part: capabilities.get(name) for part, name in _CAPABILITY_BY_PART.items()}
            return {part: value for part, value in said.items() if isinstance(value, bool)}
    return {}


def with_what_is_ignored(
    profile: ServerProfile, needs: Needs, ask: AskIn, props: Callable[[], Props], address: Address
) -> ServerProfile:
    """Raises `NoAudioError` where the model would answer audio that it never got."""
    template, dialect = _Template(profile.dialect, needs, ask, props), profile.dialect
    reaches: dict[Part, bool | None] = {}
    if needs.hears_audio:
        reaches["audio"] = template.passes_audio()
    if reaches.get("audio") is False and not needs.insists_on_audio:
        evidence = "the prompt has no more tokens with it, and the model cannot repeat it"
        remedy = "If it does hear, add --input audio."
        raise NoAudioError(address, f"takes audio and drops it: {evidence}", remedy)
    if dialect.takes_system:
        reaches["system"] = template.passes("system")
    if dialect.takes_assistant_turns:
        reaches["history"] = template.passes("history")
    if dialect.takes_tools and needs.tools_in == "auto":
        reaches["tools"] = template.passes_tools()
    # A template that lists tools also writes their calls.
    lists_tools = dialect.takes_tools and reaches.get("tools") is not False
    if dialect.takes_assistant_turns and dialect.takes_tool_turns:
        reaches["results"] = template.passes("results")
        if not lists_tools:
            reaches["calls"] = template.passes("calls")
    profile = profile.knowing(reaches)
    dialect = _making_up_for(profile.ignored, dialect)
    return replace(profile, dialect=replace(dialect, counts_tokens=template.counts_tokens))


def _making_up_for(ignored: tuple[Part, ...], dialect: Dialect) -> Dialect:
    if "system" in ignored:
        dialect = replace(dialect, takes_system=False)
    if "tools" in ignored:
        dialect = replace(dialect, takes_tools=False)
    if "history" in ignored:
        return replace(dialect, takes_assistant_turns=False, reads_one_turn=True)
    if "results" in ignored:
        return replace(dialect, needs_calls_in_text=True, takes_tool_turns=False)
    return replace(dialect, needs_calls_in_text=True) if "calls" in ignored else dialect


class _Template:
    def __init__(
        self, dialect: Dialect, needs: Needs, ask: AskIn, props: Callable[[], Props]
    ) -> None:
        self._dialect = dialect
        self._body = needs.extra_body
        self._ask = ask
        self._read_props = props
        counting = replace(dialect, counts_tokens=True)
        self._counts = TokenCounts(partial(ask, counting, _TOKENS_TO_COUNT), self._body)

    @property
    def counts_tokens(self) -> bool:
        return self._counts.are_given

    def passes(self, part: Part) -> bool | None:
        counted = self._counts.reaches_model(part)
        return self._props.get(part) if counted is None else counted

    def passes_audio(self) -> bool | None:
        counted = self.passes("audio")
        # A server may count only the text.
        return self._shows(repeats_speech, self._dialect) if counted is False else counted

    def passes_tools(self) -> bool | None:
        counted = self.passes("tools")
        if counted or self._shows(names_its_tool, self._dialect):
            return True
        # A server that cannot take a call back, such as Liquid's runner, has no notion of tools.
        if counted is False or not self._dialect.takes_assistant_turns:
            return False
        in_prompt = replace(self._dialect, takes_tools=False)
        return False if self._shows(names_its_tool, in_prompt) else None

    def _shows(self, trial: Callable[..., bool], dialect: Dialect) -> bool:
        return trial(partial(self._ask, dialect, _TOKENS_TO_ANSWER), self._body)

    @cached_property
    def _props(self) -> Props:
        return self._read_props()
