"""Stand-ins for other people's chat servers, each written from the source that it names.

Each has `refusal`, what it will not take; `prompt`, what its model then sees; and `reply`.
"""

import base64
import json
from dataclasses import replace
from typing import ClassVar

import numpy as np

from tests.chat_server import (
    RATE_HZ,
    ChatServer,
    Raw,
    Say,
    audio_file,
    call_chunks,
    chunk,
    encoded,
    http_error,
    openai_stream,
    openai_whole,
    pcm16,
    stream,
    whole,
    wire_calls,
)
from tests.servers import ideal_model


def parts_of(message):
    content = message.get("content") or ""
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def has_audio(request):
    return any("input_audio" in part for m in request["messages"] for part in parts_of(m))


def has_role(request, *roles):
    return any(message["role"] in roles for message in request["messages"])


def tokens_of(text):
    return [f"{word} " for word in text.split(" ")[:-1]] + text.split(" ")[-1:] if text else []


def python_calls(say):
    written = (
        f"{name}({', '.join(f'{key}={value!r}' for key, value in arguments.items())})"
        for name, arguments in say.calls
    )
    return f"[{', '.join(written)}]"


class StandIn(ChatServer):
    """A server that passes everything on, and answers in text with token counts."""

    passes: ClassVar = {"system", "tools", "history", "calls", "results", "audio"}

    def __init__(self):
        super().__init__()
        self.model = ideal_model.answer
        self.intercept = lambda request: self.refusal(request) or self._respond(request)

    def refusal(self, request):
        return None

    def prompt(self, request):
        messages = request["messages"]
        if "history" not in self.passes:
            messages = [m for m in messages[:-1] if m["role"] == "system"] + messages[-1:]
        tools = request.get("tools", []) if "tools" in self.passes else []
        lines = [json.dumps(tool["function"], ensure_ascii=False) for tool in tools]
        for message in messages:
            lines += self._lines(message)
        return "\n".join(lines)

    def reply(self, say, request, prompt_tokens):
        usage = {"prompt_tokens": prompt_tokens, "completion_tokens": len(tokens_of(say.text))}
        texts = [chunk({"content": token}) for token in tokens_of(say.text)]
        events = [*texts, *call_chunks(say), chunk({}, "tool_calls" if say.calls else "stop")]
        if request.get("stream_options", {}).get("include_usage"):
            events.append(chunk({}) | {"choices": [], "usage": usage})
        return stream(*events)

    def _respond(self, request):
        prompt = self.prompt(request)
        return self.reply(self.model(prompt), request, len(prompt.split()))

    def _lines(self, message):
        yield message["role"]
        if {"system": "system", "tool": "results"}.get(message["role"]) not in {*self.passes, None}:
            return
        for part in parts_of(message):
            if "text" in part:
                yield part["text"]
            elif "audio" in self.passes:
                yield ideal_model.words_in(base64.b64decode(part["input_audio"]["data"]))
        if "calls" in self.passes:
            yield from (call["function"]["arguments"] for call in message.get("tool_calls", ()))


class LlamaCpp(StandIn):
    """llama.cpp b9222, as it was seen to behave with SmolLM2's own template."""

    passes: ClassVar = {"system", "history", "results"}
    props: ClassVar = {
        "chat_template_caps": {
            "supports_system_role": True,
            "supports_tool_calls": False,
            "supports_tools": False,
        }
    }

    def refusal(self, request):
        hint = "hint: if this is unexpected, you may need to provide the mmproj"
        return has_audio(request) and http_error(500, f"audio input is not supported - {hint}")

    def reply(self, say, request, prompt_tokens):
        calls = [{"name": name, "arguments": arguments} for name, arguments in say.calls]
        text = f"<tool_call>{json.dumps(calls)}</tool_call>" if calls else say.text
        return super().reply(Say(text), request, prompt_tokens)


class VllmWithoutParser(StandIn):
    """vLLM with LFM2 and no `--tool-call-parser`. It skips special tokens by default."""

    def reply(self, say, request, prompt_tokens):
        return super().reply(Say(python_calls(say)) if say.calls else say, request, prompt_tokens)


def liquid_stream(say, request=None, in_floats=False):
    """A step is a token or a frame of audio: six of the one, then twelve of the other."""
    request = request or {}
    text = python_calls(say) if say.calls else say.text
    tokens = tokens_of(text)
    if request.get("return_special_tokens") and say.calls:
        tokens = ["<|tool_call_start|>", *tokens, "<|tool_call_end|>"]
    elif request.get("return_special_tokens"):
        tokens.append("<|text_end|>")
    speech = np.zeros(0, np.float32) if say.samples is None else say.samples
    frames = [speech[start : start + 1920] for start in range(0, len(speech), 1920)]
    deltas = []
    while tokens or frames:
        deltas += [{"content": token} for token in tokens[:6]]
        for frame in frames[:12]:
            data = encoded(frame.tobytes() if in_floats else pcm16(frame))
            audio = {"data": data, "format": "pcm", "sample_rate": RATE_HZ}
            deltas.append({"audio_chunk" if in_floats else "audio": audio})
        tokens, frames = tokens[6:], frames[12:]
    events = [chunk(delta) for delta in deltas[: request.get("max_tokens", 2048)]]
    return replace(stream(*events, chunk({}, "stop")), headers={"Server": "lfm2-audio-server"})


def liquid_float_stream(say, request=None):
    return liquid_stream(say, request, in_floats=True)


class LiquidFork(StandIn):
    """`tools/liquid-audio/server.cpp` and `runner.cpp` in rcarvalo/llama.cpp."""

    models = None

    def refusal(self, request):
        return not request.get("stream") and http_error(400, "non streaming API is not implemented")

    def reply(self, say, request, prompt_tokens):
        return liquid_stream(say, request)


class LiquidRunner(LiquidFork):
    """The same files as Liquid proposed them to ggml-org/llama.cpp. They never read `tools`."""

    passes: ClassVar = {"system", "history", "audio"}

    def refusal(self, request):
        if has_role(request, "assistant", "tool"):
            return http_error(400, "role must be system or user")
        return super().refusal(request)


class OlderLiquidRunner(LiquidRunner):
    """An earlier `runner.cpp`, which picks its way of generating by the system prompt."""

    PROMPTS = ("Perform ASR.", "Respond with interleaved text and audio.")
    has_crashed = False

    def refusal(self, request):
        self.has_crashed |= not has_role(request, "system")
        if refused := super().refusal(request):
            return refused
        listed = "".join(f" - {prompt}\n" for prompt in self.PROMPTS)
        message = f"Unsupported system prompt. Supported prompts are:\n{listed}"
        error = stream({"error": {"message": message, "type": "server_error"}}, done=False)
        return request["messages"][0]["content"] not in self.PROMPTS and error


def omni_whole(say, request=None):
    text = {"content": say.text, "tool_calls": wire_calls(say)}
    if say.samples is None:
        return whole(text, finish_reason=say.finish_reason)
    audio = {"id": "a", "expires_at": 1, "data": encoded(audio_file(say.samples)), "transcript": ""}
    completion = json.loads(whole(text, {"audio": audio}).body)
    completion["choices"][0]["finish_reason"] = say.finish_reason
    return Raw(json.dumps(completion).encode())


def omni_stream(say, request=None, prompt_tokens=1):
    """Only the last modality to finish has a finish reason, and audio's is `stop`."""
    request = request or {}
    tokens = tokens_of(say.text)[: request.get("max_tokens", 2048)]
    texts = [*(chunk({"content": token}) for token in tokens), *call_chunks(say), chunk({})]
    events = [event | {"modality": "text"} for event in texts]
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": 0}
    is_raw = request.get("audio", {}).get("format") == "pcm16"
    for piece in [] if say.samples is None else np.array_split(say.samples, 3):
        content = encoded(pcm16(piece) if is_raw else audio_file(piece))
        events.append(chunk({"content": content}, modality="audio", usage=usage))
    events.append(chunk({"content": ""}, "stop", modality="audio", usage=usage))
    if request.get("stream_options", {}).get("include_usage"):
        counted = usage | {"completion_tokens": len(tokens)}
        events.append(chunk({}) | {"choices": [], "usage": counted})
    return stream(*events)


class VllmOmni(StandIn):
    """`entrypoints/openai/serving_chat.py` in vllm-omni 0.30.0, with Qwen3-Omni's speakers."""

    SPEAKERS = ("aiden", "chelsie", "ethan")

    @staticmethod
    def speaker(request):
        return (request.get("voice") or request.get("speaker") or "chelsie").lower()

    def refusal(self, request):
        supported = ", ".join(self.SPEAKERS)
        invalid = f"Invalid speaker '{self.speaker(request)}'. Supported: {supported}"
        return self.speaker(request) not in self.SPEAKERS and http_error(400, invalid)

    def reply(self, say, request, prompt_tokens):
        if request.get("stream"):
            return omni_stream(say, request, prompt_tokens)
        return omni_whole(say)


class Mistral(StandIn):
    """`MistralRequestValidatorV5` in mistral-common 1.13.1, which guards Voxtral."""

    def refusal(self, request):
        if has_role(request, "system") and has_audio(request):
            found = "Found system messages at indexes [0] and audio chunks in messages"
            return http_error(
                400, f"{found}. This is not allowed prior to the tokenizer version 13."
            )
        ids = [call["id"] for m in request["messages"] for call in m.get("tool_calls", ())]
        if not all(len(call_id) == 9 and call_id.isalnum() for call_id in ids):
            return http_error(400, "Tool call id must be a-z, A-Z, 0-9, with a length of 9.")
        return None


class Gemini(StandIn):
    """Its source is closed. This follows Google's page on thought signatures."""

    SIGNATURE = "CvcQAdHtim/pKv/c0ClPFkYA"
    PLACEHOLDER = "skip_thought_signature_validator"

    def refusal(self, request):
        if "modalities" in request:
            return self._error("Request contains an invalid argument.")
        messages = request["messages"]
        turn_start = max(n for n, message in enumerate(messages) if message["role"] == "user")
        for call in (m["tool_calls"][0] for m in messages[turn_start:] if "tool_calls" in m):
            signature = call.get("extra_content", {}).get("google", {}).get("thought_signature")
            if signature not in (self.SIGNATURE, self.PLACEHOLDER):
                return self._error("Function call is missing a thought_signature in functionCall.")
        return None

    def reply(self, say, request, prompt_tokens):
        if not say.calls:
            return super().reply(say, request, prompt_tokens)
        calls = wire_calls(say)
        calls[0]["extra_content"] = {"google": {"thought_signature": self.SIGNATURE}}
        return stream(chunk({"tool_calls": calls}, "stop"))

    @staticmethod
    def _error(message):
        error = {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}
        return Raw(json.dumps([{"error": error}]).encode(), 400)


SHAPES = [openai_whole, openai_stream, omni_whole, omni_stream, liquid_float_stream, liquid_stream]
