"""Rewrite a SmolLM checkpoint as GGUF, a tensor at a time so that little memory is needed."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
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


@dataclass(frozen=True)
class Family:
    """What differs between the generations of the model."""

    architecture: gguf.MODEL_ARCH
    pre_tokenizer: str
    feed_forward: Kind
    """The precision of the feed-forward matrices, which are most of the weights."""

    def kind(self, name: str, tensor: LocalTensor) -> Kind:
        """The precision in which to store a tensor."""
        # llama.cpp needs the norms, which are vectors, at full precision.
        if len(tensor.shape) == 1:
            return Kind.F32
        return self.feed_forward if ".mlp." in name else Kind.Q8_0


# By the checkpoint's `model_type`.
FAMILIES = {
    "llama": Family(gguf.MODEL_ARCH.LLAMA, "smollm", Kind.Q8_0),
    "smollm3": Family(gguf.MODEL_ARCH.SMOLLM3, "smaug-bpe", Kind.Q4_0),
}


def write_gguf(sources: Mapping[str, Path], target: Path) -> None:
    """Convert a checkpoint, whose files `sources` gives by name."""
    config = json.loads(sources["config.json"].read_bytes())
    family = FAMILIES[config["model_type"]]
    shards = [SafetensorsLocal(path) for name, path in sources.items() if name.endswith(".safetensors")]
    tensors = {name: tensor for shard in shards for name, tensor in shard.tensors.items()}
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[family.architecture])
    try:
        _declare_network(writer, config)
        _declare_vocabulary(writer, sources["tokenizer.json"], family)
        _declare_tensors(writer, tensors, config, family)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for name, tensor in track(tensors.items(), "Converting the model", console=Console(stderr=True)):
            values = _values(name, tensor, _head_size(config))
            writer.write_tensor_data(gguf.quantize(values, family.kind(name, tensor)))
    finally:
        writer.close()


def _head_size(config: Mapping[str, Any]) -> int:
    return int(config["hidden_size"] // config["num_attention_heads"])


def _declare_network(writer: gguf.GGUFWriter, config: Mapping[str, Any]) -> None:
    for ours, theirs in DIMENSIONS.items():
        writer.add_uint32(f"{writer.arch}.{ours}", config[theirs])
    writer.add_uint32(f"{writer.arch}.rope.dimension_count", _head_size(config))
    writer.add_float32(f"{writer.arch}.rope.freq_base", config["rope_theta"])
    writer.add_float32(f"{writer.arch}.attention.layer_norm_rms_epsilon", config["rms_norm_eps"])


def _declare_vocabulary(writer: gguf.GGUFWriter, path: Path, family: Family) -> None:
    tokenizer = json.loads(path.read_bytes())
    texts = {number: text for text, number in tokenizer["model"]["vocab"].items()}
    texts |= {added["id"]: added["content"] for added in tokenizer["added_tokens"]}
    kinds = [gguf.TokenType.NORMAL] * len(texts)
    for added in tokenizer["added_tokens"]:
        kinds[added["id"]] = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(family.pre_tokenizer)
    writer.add_token_list([texts[number] for number in range(len(texts))])
    writer.add_token_types(kinds)
    # The merges, the ids of the special tokens and the chat template.
    gguf.SpecialVocab(path.parent, load_merges=True).add_to_gguf(writer, quiet=True)


def _declare_tensors(
    writer: gguf.GGUFWriter, tensors: Mapping[str, LocalTensor], config: Mapping[str, Any], family: Family
) -> None:
    names = gguf.TensorNameMap(family.architecture, config["num_hidden_layers"])
    for name, tensor in tensors.items():
        kind = family.kind(name, tensor)
        size = int(np.prod(gguf.quant_shape_to_byte_shape(tensor.shape, kind)))
        renamed = f"{names[name.removesuffix('.weight')]}.weight"
        writer.add_tensor_info(renamed, tensor.shape, np.dtype(np.float32), size, kind)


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
