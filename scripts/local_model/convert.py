"""Convert a SmolLM2 checkpoint to a Q8_0 GGUF file, without torch."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (importing it teaches NumPy bfloat16, the checkpoints' type)
import numpy as np
from safetensors import safe_open

CHECKPOINT_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")


def convert(checkpoint: Path, target: Path) -> None:
    config = json.loads((checkpoint / "config.json").read_bytes())
    tokenizer = json.loads((checkpoint / "tokenizer.json").read_bytes())
    template = json.loads((checkpoint / "tokenizer_config.json").read_bytes())["chat_template"]
    # Tensors wait in a temporary file, so that memory holds one of them at a time.
    writer = gguf.GGUFWriter(target, "llama", use_temp_file=True)
    try:
        _add_shape(writer, config)
        _add_vocabulary(writer, config, tokenizer)
        writer.add_chat_template(template)
        _add_weights(writer, config, checkpoint / "model.safetensors")
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    finally:
        writer.close()


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def _add_vocabulary(
    writer: gguf.GGUFWriter, config: dict[str, Any], tokenizer: dict[str, Any]
) -> None:
    id_by_token = tokenizer["model"]["vocab"]
    tokens = sorted(id_by_token, key=id_by_token.get)
    special = {added["content"] for added in tokenizer["added_tokens"] if added["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def _add_weights(writer: gguf.GGUFWriter, config: dict[str, Any], weights_file: Path) -> None:
    gguf_names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    quantization = gguf.GGMLQuantizationType.Q8_0
    with safe_open(weights_file, framework="numpy") as tensors:
        for name in tensors.keys():  # noqa: SIM118  (not a dict, and not iterable)
            weights = tensors.get_tensor(name).astype(np.float32)
            if name.endswith("q_proj.weight"):
                weights = _interleave_rotary_rows(weights, config["num_attention_heads"])
            elif name.endswith("k_proj.weight"):
                weights = _interleave_rotary_rows(weights, config["num_key_value_heads"])
            gguf_name = gguf_names.get_name(name, try_suffixes=(".weight",))
            if weights.ndim == 1:
                writer.add_tensor(gguf_name, weights)
            else:
                quantized = gguf.quantize(weights, quantization)
                writer.add_tensor(gguf_name, quantized, raw_dtype=quantization)


def _interleave_rotary_rows(weights: np.ndarray, head_count: int) -> np.ndarray:
    """The checkpoint rotates a head's first half with its second; llama.cpp rotates neighbours."""
    halves = weights.reshape(head_count, 2, -1, weights.shape[1])
    return halves.swapaxes(1, 2).reshape(weights.shape)
