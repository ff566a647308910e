"""Serve Hugging Face's speech-to-speech on loopback, as a Realtime server that runs on a CPU.

    pip install torch -r scripts/local_model/speech_requirements.txt
    pip install --no-deps speech-to-speech==1.1.0 silero-vad
    python scripts/local_model/serve.py --model HuggingFaceTB/SmolLM2-1.7B-Instruct \\
        --port 8080 --parse-calls &
    python scripts/local_model/serve_speech.py --chat-url http://127.0.0.1:8080 --port 8765

Whisper hears, the chat server decides, and Piper speaks. GET /v1/pool answers 200 once it is ready.
`--no-deps` leaves out the packages of its default models, which need a GPU.
"""

from __future__ import annotations

import argparse
import json
import sys
import threading
from functools import partialmethod
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.metadata import distribution

import nltk
import soxr
import torch
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig

HOST = "127.0.0.1"
RECOGNISER = "openai/whisper-tiny"
VOICE_FILE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
# Piper brings each sentence to full scale, which the server's resampling would clip.
VOICE_SETTINGS = SynthesisConfig(volume=0.7)
RATE_HZ = 16_000
"""The server's own. From Piper's rate, its resampler is four times slower than speech."""
CHAT_TIMEOUT_S = 300


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--chat-url", required=True, help="a chat server that parses tool calls")
    parser.add_argument("--port", required=True, type=int)
    options = parser.parse_args()

    voice_server = VoiceServer()
    threading.Thread(target=voice_server.serve_forever, daemon=True).start()
    supply_downloads()

    from speech_to_speech import cli
    from speech_to_speech.LLM.base_openai_compatible_language_model import (
        BaseOpenAICompatibleHandler as Handler,
    )

    # Its 20 s are too few for a CPU to read a long prompt, and it has no option for them.
    Handler.setup = partialmethod(Handler.setup, request_timeout_s=CHAT_TIMEOUT_S)
    sys.argv[1:] = ["serve", *server_arguments(options, voice_server)]
    cli.main()


def supply_downloads() -> None:
    """At start-up the server would fetch Silero and NLTK's data from GitHub."""
    silero = distribution("silero-vad").locate_file("silero_vad/data/silero_vad.jit")
    torch.hub.load = lambda *_, **__: (torch.jit.load(silero).eval(), None)
    nltk.download = lambda *_, **__: False
    nltk.sent_tokenize = nltk.PunktSentenceTokenizer().tokenize


def server_arguments(options: argparse.Namespace, voice_server: VoiceServer) -> list[str]:
    settings = {
        "--host": HOST,
        "--port": options.port,
        "--stt": "whisper",
        "--stt_model_name": RECOGNISER,
        "--stt_device": "cpu",
        "--stt_torch_dtype": "float32",
        "--llm_backend": "chat-completions",
        "--model_name": "local",
        "--responses_api_base_url": f"{options.chat_url}/v1",
        "--responses_api_api_key": "none",
        "--tts": "openai",
        "--openai_tts_base_url": f"http://{HOST}:{voice_server.server_port}/v1",
        "--openai_tts_sample_rate": RATE_HZ,
    }
    arguments = ["--no_smart_turn", "--no_enable_live_transcription"]
    for flag, value in settings.items():
        arguments += [flag, str(value)]
    return arguments


class VoiceServer(HTTPServer):
    """Piper behind POST /v1/audio/speech, which is how the server takes an outside voice."""

    def __init__(self) -> None:
        super().__init__((HOST, 0), VoiceHandler)
        model, settings = (
            hf_hub_download("rhasspy/piper-voices", VOICE_FILE + suffix) for suffix in ("", ".json")
        )
        self.voice = PiperVoice.load(model, settings)


class VoiceHandler(BaseHTTPRequestHandler):
    server: VoiceServer

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        sentences = self.server.voice.synthesize(request["input"], VOICE_SETTINGS)
        pcm = b"".join(
            soxr.resample(sentence.audio_int16_array, sentence.sample_rate, RATE_HZ).tobytes()
            for sentence in sentences
        )
        self.send_response(200)
        self.send_header("Content-Type", "audio/pcm")
        self.send_header("Content-Length", str(len(pcm)))
        self.end_headers()
        self.wfile.write(pcm)


if __name__ == "__main__":
    main()
