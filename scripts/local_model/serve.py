"""Serve a SmolLM2 model on loopback with llama.cpp, as an OpenAI-style chat server.

    micromamba create -y -p ~/llama -c conda-forge 'llama.cpp=*=cpu*'
    export PATH="$PATH:$HOME/llama/bin"
    pip install -r scripts/local_model/requirements.txt
    python scripts/local_model/serve.py --model HuggingFaceTB/SmolLM2-1.7B-Instruct --port 8080

The first start downloads and converts the model. GET /health answers 200 once it is ready.
The model reads and writes text only, so run suites with `--input text`.
For a whole suite with the 1.7B model, build a faster llama-server with build_llama_server.sh.
"""

from __future__ import annotations

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

from convert import CHECKPOINT_FILES, convert
from huggingface_hub import hf_hub_download

CHAT_TEMPLATE = Path(__file__).with_name("smollm2_tools.jinja")
MAX_NEW_TOKENS = 160
CONTEXT_TOKENS = 4096
PROMPT_CACHE_MIB = 2048


def main() -> None:
    options = parse_options()
    server = shutil.which("llama-server")
    if server is None:
        sys.exit(
            "llama-server is not on PATH. Install it with\n"
            "  micromamba create -y -p DIR -c conda-forge 'llama.cpp=*=cpu*'\n"
            "and add DIR/bin to PATH."
        )
    try:
        model_file = converted_model(options.model, options.cache)
    except (OSError, ValueError) as error:
        sys.exit(f"Cannot prepare {options.model} in {options.cache}: {error}")
    os.execv(server, [server, *server_arguments(model_file, options)])


def parse_options() -> argparse.Namespace:
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--model", required=True, help="the hub name of a SmolLM2 Instruct model")
    parser.add_argument("--port", required=True, type=int)
    parser.add_argument("--threads", type=int, help="default: llama.cpp's choice")
    parser.add_argument(
        "--stock-template", action="store_true", help="the model's own, which ignores tools"
    )
    parser.add_argument(
        "--parse-calls", action="store_true", help="let llama.cpp parse calls and enforce schemas"
    )
    parser.add_argument(
        "--cache",
        type=Path,
        default=user_cache / "voiceeval" / "gguf",
        help="where converted models are kept (default: %(default)s)",
    )
    options = parser.parse_args()
    # The converter assumes SmolLM2's tokenizer: another model would load, and talk nonsense.
    if "smollm2" not in options.model.lower():
        parser.error("--model must be a SmolLM2, such as HuggingFaceTB/SmolLM2-135M-Instruct")
    return options


def converted_model(name: str, cache: Path) -> Path:
    target = cache / f"{name.replace('/', '--')}.Q8_0.gguf"
    if target.is_file():
        return target
    cache.mkdir(parents=True, exist_ok=True)
    print(f"Downloading {name} and converting it to {target}", file=sys.stderr)
    downloads = [Path(hf_hub_download(name, file)) for file in CHECKPOINT_FILES]
    # Built aside and renamed, so that an interrupted conversion is never taken for a model.
    with tempfile.TemporaryDirectory(dir=cache) as aside:
        unfinished = Path(aside) / target.name
        convert(downloads[0].parent, unfinished)
        unfinished.replace(target)
    return target


def server_arguments(model_file: Path, options: argparse.Namespace) -> list[str]:
    settings = {
        "--model": model_file,
        "--alias": options.model,
        "--host": "127.0.0.1",
        "--port": options.port,
        "--temp": 0,
        "--n-predict": MAX_NEW_TOKENS,
        "--ctx-size": CONTEXT_TOKENS,
        # With one slot, the long prompt that requests share is read once, and no answer depends
        # on which other requests were batched with it.
        "--parallel": 1,
        "--cache-ram": PROMPT_CACHE_MIB,
        "--poll": 0,
    }
    if options.threads is not None:
        settings["--threads"] = options.threads
    if not options.stock_template:
        settings["--chat-template-file"] = CHAT_TEMPLATE
    arguments = ["--jinja", "--cache-prompt", "--no-webui"]
    if not options.parse_calls:
        # Unparsed, a malformed call reaches the client as the model wrote it.
        arguments.append("--skip-chat-parsing")
    for flag, value in settings.items():
        arguments += [flag, str(value)]
    return arguments


if __name__ == "__main__":
    main()
