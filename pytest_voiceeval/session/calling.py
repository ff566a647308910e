"""Who answers a run's conversations, what they can give, and holding one with them."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_voiceeval.conversation.caller import (
    Caller,
    CallerVoice,
    ScriptedCaller,
    SimulatedCaller,
    ToolResults,
    Voiced,
    as_one_wav,
)
from pytest_voiceeval.conversation.evidence import ConversationEvidence
from pytest_voiceeval.conversation.outcome import OUTCOME_HOOK
from pytest_voiceeval.conversation.script import CallerStep, Phrase, Script
from pytest_voiceeval.conversation.turn_by_turn import Agent, ChatAgent, TurnByTurnCall
from pytest_voiceeval.errors import RequestError, UsageError
from pytest_voiceeval.exchange import ConversationInfo
from pytest_voiceeval.providers.judge.rubric import load_rubric
from pytest_voiceeval.providers.tts import HOW_TO_INSTALL, Voices, build_voices, find_espeak
from pytest_voiceeval.session.agent_hooks import SESSION_HOOK, ConversationHooks
from pytest_voiceeval.session.pipeline import Context
from pytest_voiceeval.session.server import Server
from pytest_voiceeval.suite.evidence import audio_name

if TYPE_CHECKING:
    from pytest_voiceeval.audio.reading import Clip
    from pytest_voiceeval.providers.telephony.dialling import Dialler
    from pytest_voiceeval.providers.telephony.line import CallSetup

_PASS_CALLS_ON = ("chat", "realtime")
"""These leave it to us to run a tool."""
_BETWEEN_DIALS_S = 0.013
_ASR_REMEDY = "Add --asr whisper/base, or --asr openai/MODEL with --asr-url."


@dataclass(slots=True)
class ConversationAttempt:
    """One holding of one conversation."""

    path: Path
    info: ConversationInfo
    script: Script
    condition: str
    evidence: ConversationEvidence
    audio_by_name: dict[str, bytes] = field(default_factory=dict)


class Switchboard:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._settings = context.settings
        self._services = context.services
        self.hooks = ConversationHooks(context.host, context.settings.request_timeout_s)
        self.server = Server(context)
        self._voice = CallerVoice(lambda: self._voices)
        self._lock = threading.Lock()
        self._measuring_lock = threading.Lock()

    @cached_property
    def protocol(self) -> str:
        """One of `--protocol`, or `session`."""
        if not self._settings.url and self.hooks.has(SESSION_HOOK):
            return "session"
        return self._services.protocol

    @property
    def is_live(self) -> bool:
        return self.protocol not in ("chat", "session")

    def refuse_unfit(self, files: Sequence[tuple[Path, Script]]) -> None:
        """Raises `UsageError` for a script that this run could hold, but not check."""
        for path, script in files:
            if need := self._unmet_need(path, script):
                raise UsageError(f"{script.place.file} {need}")
        scripts = [script for _, script in files if script.recording is None]
        if self._settings.conditions and scripts and not self._sends_audio:
            raise UsageError(
                "--condition changes the caller's audio. Add --input audio to send some."
            )
        needing = next((script for script in scripts if script.needs_words), None)
        is_in_doubt = needing and self.protocol == "pipecat" and not self._services.recogniser
        if needing and is_in_doubt and not self._dialler.sends_words(self._setup(needing, "")):
            sends_none = "needs the agent's words, and this bot sends no RTVI text"
            raise UsageError(f"{needing.place.file} {sends_none}. {_ASR_REMEDY}")

    def hold(self, attempt: ConversationAttempt) -> None:
        """Raises `RequestError` or `AudioError`, and leaves in the evidence what came before."""
        script, evidence = attempt.script, attempt.evidence
        evidence.protocol = self.protocol
        evidence.sees_calls = evidence.knows_turns_of_calls = self._passes_calls(script)
        caller = self._caller(script)
        if self.is_live:
            self._hold_live(attempt, caller)
        elif self.protocol == "session":
            with closing(self.hooks.open_session(attempt.path, attempt.info, script)) as session:
                self._hold_turn_by_turn(attempt, caller, session)
        else:
            with self.server.target().session() as model:
                extra_body = self._services.needs.extra_body
                agent = ChatAgent(model, script, extra_body, ToolResults(script))
                self._hold_turn_by_turn(attempt, caller, agent)
        if self.protocol in _PASS_CALLS_ON:
            for call in evidence.calls:
                call.has_stock_result = call.name not in script.tool_results
        if isinstance(caller, SimulatedCaller):
            evidence.was_caller_done = caller.is_done
            evidence.caller_fault = caller.audit()

    def transcriber(self, script: Script) -> Callable[[Clip], str] | None:
        recogniser = self._services.recogniser
        # A cascade's recogniser is under test, and is no witness for its voice.
        if recogniser is None or self._settings.input == "cascade":
            return None
        return partial(recogniser.transcribe, language=script.language or None)

    def _unmet_need(self, path: Path, script: Script) -> str:
        is_recorded, has_hook = script.recording is not None, self.hooks.has(OUTCOME_HOOK, path)
        if not is_recorded and self.protocol == "chat" and not self.server.is_named:
            return (
                "is a script, and needs an agent: add --url, with --protocol twilio or pipecat "
                f"for a telephone bot, or define {SESSION_HOOK}."
            )
        if script.simulated_caller and self._services.caller is None:
            return (
                "has a simulated `caller`. Add --caller anthropic/MODEL or --caller openai/MODEL."
            )
        target = "a recording" if is_recorded else f"--protocol {self.protocol}"
        gives_no_words = not script.transcript if is_recorded else self.protocol == "twilio"
        if script.needs_words and gives_no_words and not self._services.recogniser:
            return f"needs the agent's words, and {target} gives only sound. {_ASR_REMEDY}"
        if script.outcome.state is not None and not has_hook:
            return f"expects an end `state`. Report it from the {OUTCOME_HOOK} hook."
        sees_calls = (
            script.recorded_calls is not None if is_recorded else self._passes_calls(script)
        )
        if script.needs_calls and not (sees_calls or has_hook):
            remedy = f"Report them from the {OUTCOME_HOOK} hook"
            if is_recorded:
                remedy += ", or list them in the sidecar's `calls`"
            elif self.protocol in _PASS_CALLS_ON:
                remedy += ", or give the script its `tools` and `tool_results`"
            return f"expects calls, which {target} does not show. {remedy}."
        return "" if is_recorded else self._unmet_need_of_caller(script)

    def _unmet_need_of_caller(self, script: Script) -> str:
        phrases = script.phrases
        if not self._sends_audio:
            if self.protocol == "chat" and not all(phrase.text for phrase in phrases):
                return "has `audio` with no words, and --input text has nothing else to send."
            return ""
        if script.simulated_caller or any(phrase.recording is None for phrase in phrases):
            if not (self._settings.tts or find_espeak()):
                return f"has words to voice. Add --tts, or install espeak-ng: {HOW_TO_INSTALL}."
            if not self._voices.can_speak(script.language):
                return (
                    f"is in {script.language or 'no named language'}, for which --tts has no voice."
                )
        return ""

    def _passes_calls(self, script: Script) -> bool:
        has_tools = bool(script.tools or script.tool_results)
        return self.protocol == "session" or (has_tools and self.protocol in _PASS_CALLS_ON)

    @property
    def _sends_audio(self) -> bool:
        if self.protocol == "session":
            return self._settings.input == "audio" and "input" in self._settings.given
        return self.is_live or self._settings.input != "text"

    @cached_property
    def _voices(self) -> Voices:
        return self._services.voices or build_voices(["espeak"])

    @cached_property
    def _dialler(self) -> Dialler:
        from pytest_voiceeval.providers.telephony.dialling import Dialler

        self._services.endpoint.secrets.add_fields(self._services.needs.extra_body)
        return Dialler(self._services.endpoint, self.protocol)

    def _caller(self, script: Script) -> Caller:
        if script.simulated_caller is None:
            return ScriptedCaller(script)
        assert self._services.caller is not None
        rubric = load_rubric("caller", self._settings.rubrics)
        return SimulatedCaller(script, script.simulated_caller, self._services.caller, rubric)

    def _setup(self, script: Script, call_id: str) -> CallSetup:
        from pytest_voiceeval.providers.telephony.line import CallSetup

        return CallSetup(
            call_id=call_id,
            longest_s=script.limit_s,
            parameters=script.parameters,
            extra_body=self._services.needs.extra_body,
            model=self._settings.model,
            system=script.system,
            tools=script.tools,
            run_tool=ToolResults(script),
        )

    def _voiced(self, attempt: ConversationAttempt, phrase: Phrase) -> Voiced:
        seed = f"{attempt.info.id}\n{phrase.text}"
        return self._voice.voice(phrase, attempt.script.language, attempt.condition, seed)

    def _hold_live(self, attempt: ConversationAttempt, caller: Caller) -> None:
        from pytest_voiceeval.conversation.live import LiveCall

        script, evidence = attempt.script, attempt.evidence
        voice, setup = cache(partial(self._voiced, attempt)), self._setup(script, evidence.call_id)
        with self._lock:
            # Whatever is slow must be done before the clock runs.
            dialler, recogniser = self._dialler, self._services.recogniser
            if recogniser is not None:
                recogniser.load()
            for phrase in script.phrases:
                voice(phrase)
            # Calls that began together would send every frame at the same instant.
            time.sleep(_BETWEEN_DIALS_S)
        line = dialler.dial(setup)
        call = LiveCall(line, script, voice, self.transcriber(script))
        try:
            call.hold(caller)
        except RequestError as error:
            dialler.refuse_other_protocol(line, setup, error)
            raise
        finally:
            # One at a time, or the calls that end together would hold up those that go on.
            with self._measuring_lock:
                tracks = call.fill_in(evidence)
            evidence.audio = audio_name(tracks)
            attempt.audio_by_name[evidence.audio] = tracks
        dialler.refuse_other_protocol(line, setup)

    def _hold_turn_by_turn(
        self, attempt: ConversationAttempt, caller: Caller, agent: Agent
    ) -> None:
        transcribe = self.transcriber(attempt.script)
        call = TurnByTurnCall(agent, attempt.evidence, partial(self._wav, attempt), transcribe)
        try:
            call.hold(caller)
        finally:
            attempt.audio_by_name |= call.audio_by_name

    def _wav(self, attempt: ConversationAttempt, step: CallerStep) -> bytes | None:
        is_recorded = (
            all(phrase.recording for phrase in step.phrases) and self.protocol == "session"
        )
        if not step.phrases or not (self._sends_audio or is_recorded):
            return None
        return as_one_wav(
            [(one.pause_before_s, self._voiced(attempt, one).clip) for one in step.phrases]
        )
