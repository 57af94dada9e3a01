"""Rewrite a SmolLM2 checkpoint as 8-bit GGUF, a tensor at a time so that little memory is needed."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf.utility import LocalTensor, SafetensorsLocal
from numpy.typing import NDArray
from rich.console import Console
from rich.progress import track

Kind = gguf.GGMLQuantizationType

STORED_KINDS = {"BF16": Kind.BF16, "F16": Kind.F16, "F32": Kind.F32}
# GGUF's name for each dimension, and the checkpoint's.
DIMENSIONS = {
    "block_count": "num_hidden_layers",
    "context_length": "max_position_embeddings",
    "embedding_length": "hidden_size",
    "feed_forward_length": "intermediate_size",
    "attention.head_count": "num_attention_heads",
    "attention.head_count_kv": "num_key_value_heads",
    "vocab_size": "vocab_size",
}


def write_gguf(sources: Mapping[str, Path], target: Path) -> None:
    """Convert the checkpoint's files to one GGUF file."""
    config = json.loads(sources["config.json"].read_bytes())
    tensors = SafetensorsLocal(sources["model.safetensors"]).tensors
    writer = gguf.GGUFWriter(target, "llama")
    try:
        _declare_network(writer, config)
        _declare_vocabulary(writer, sources["tokenizer.json"])
        _declare_tensors(writer, tensors, config)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for name, tensor in track(tensors.items(), "Converting the model", console=Console(stderr=True)):
            writer.write_tensor_data(gguf.quantize(_values(name, tensor, _head_size(config)), _kind(tensor)))
    finally:
        writer.close()


def _head_size(config: Mapping[str, Any]) -> int:
    return int(config["hidden_size"] // config["num_attention_heads"])


def _declare_network(writer: gguf.GGUFWriter, config: Mapping[str, Any]) -> None:
    for ours, theirs in DIMENSIONS.items():
        writer.add_uint32(f"llama.{ours}", config[theirs])
    writer.add_uint32("llama.rope.dimension_count", _head_size(config))
    writer.add_float32("llama.rope.freq_base", config["rope_theta"])
    writer.add_float32("llama.attention.layer_norm_rms_epsilon", config["rms_norm_eps"])


def _declare_vocabulary(writer: gguf.GGUFWriter, path: Path) -> None:
    tokenizer = json.loads(path.read_bytes())
    texts = {number: text for text, number in tokenizer["model"]["vocab"].items()}
    kinds = [gguf.TokenType.NORMAL] * len(texts)
    for added in tokenizer["added_tokens"]:
        kinds[added["id"]] = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([texts[number] for number in range(len(texts))])
    writer.add_token_types(kinds)
    # The merges, the ids of the special tokens and the chat template.
    gguf.SpecialVocab(path.parent, load_merges=True).add_to_gguf(writer, quiet=True)


def _declare_tensors(
    writer: gguf.GGUFWriter, tensors: Mapping[str, LocalTensor], config: Mapping[str, Any]
) -> None:
    names = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in tensors.items():
        size = int(np.prod(gguf.quant_shape_to_byte_shape(tensor.shape, _kind(tensor))))
        renamed = f"{names[name.removesuffix('.weight')]}.weight"
        writer.add_tensor_info(renamed, tensor.shape, np.dtype(np.float32), size, _kind(tensor))


def _kind(tensor: LocalTensor) -> Kind:
    # llama.cpp needs the norms, which are vectors, at full precision.
    return Kind.Q8_0 if len(tensor.shape) == 2 else Kind.F32


def _values(name: str, tensor: LocalTensor, head_size: int) -> NDArray[Any]:
    stored = np.asarray(tensor.mmap_bytes()).reshape(*tensor.shape[:-1], -1)
    values: NDArray[Any] = gguf.dequantize(stored, STORED_KINDS[tensor.dtype])
    if name.endswith(("q_proj.weight", "k_proj.weight")):
        return values[_rotary_order(len(values), head_size)]
    return values


def _rotary_order(rows: int, head_size: int) -> list[int]:
    """The checkpoint rotates a head's row i with row i + half; llama.cpp rotates neighbours."""
    half = head_size // 2
    return [
        head + i + offset for head in range(0, rows, head_size) for i in range(half) for offset in (0, half)
    ]
