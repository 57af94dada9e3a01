"""Downloading and converting, on a toy checkpoint."""

import json

import gguf
import numpy as np
import pytest

from goalq.errors import SetupError
from goalq_api.local_model.chat_template import ollama_template
from goalq_api.local_model.options import SMOLLM2, LocalModel
from goalq_api.local_model.weights import find_weights

CONFIG = {
    "model_type": "llama",
    "num_hidden_layers": 1,
    "max_position_embeddings": 64,
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_attention_heads": 8,
    "num_key_value_heads": 2,
    "vocab_size": 4,
    "rope_theta": 130000,
    "rms_norm_eps": 1e-5,
}
TOKENIZER = {
    "model": {"vocab": {"ab": 3, "<end>": 0, "a": 1, "b": 2}, "merges": ["a b"]},
    "added_tokens": [{"id": 0, "content": "<end>", "special": True}],
}
NUMBERED_ROWS = np.repeat(np.arange(8, dtype="<f4")[:, None], 32, axis=1)
TENSORS = {
    "model.layers.0.self_attn.k_proj.weight": NUMBERED_ROWS,
    "model.layers.0.self_attn.v_proj.weight": NUMBERED_ROWS,
    "model.norm.weight": np.full(32, -1.5, dtype="<f4"),
}


def safetensors(tensors):
    header, data = {}, b""
    for name, values in tensors.items():
        bfloat16 = (values.view("<u4") >> 16).astype("<u2").tobytes()
        span = [len(data), len(data) + len(bfloat16)]
        header[name] = {"dtype": "BF16", "shape": values.shape, "data_offsets": span}
        data += bfloat16
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A folder whose files stand for those of any repository."""
    folder = tmp_path / "hub"
    folder.mkdir()
    documents = {
        "config.json": CONFIG,
        "tokenizer.json": TOKENIZER,
        "tokenizer_config.json": {"chat_template": "{{ messages }}", "eos_token": "<end>"},
    }
    for name, document in documents.items():
        (folder / name).write_text(json.dumps(document))
    (folder / "model.safetensors").write_bytes(safetensors(TENSORS))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda repo, name: None)
    monkeypatch.setattr(
        "huggingface_hub.hf_hub_download", lambda _, name: (folder / name).resolve(strict=True)
    )
    return folder


def test_a_checkpoint_becomes_what_llama_cpp_expects(hub):
    model = gguf.GGUFReader(find_weights(LocalModel(repo=SMOLLM2)))
    values = {tensor.name: gguf.dequantize(tensor.data, tensor.tensor_type) for tensor in model.tensors}
    assert values["blk.0.attn_k.weight"][:, 0] == pytest.approx([0, 2, 1, 3, 4, 6, 5, 7], abs=0.01)
    assert values["blk.0.attn_v.weight"] == pytest.approx(NUMBERED_ROWS, abs=0.01)
    assert values["output_norm.weight"].tolist() == [-1.5] * 32
    fields = {name: field.contents() for name, field in model.fields.items()}
    assert fields["tokenizer.ggml.tokens"] == ["<end>", "a", "b", "ab"]
    assert fields["tokenizer.ggml.merges"] == ["a b"]
    assert fields["tokenizer.ggml.eos_token_id"] == 0
    assert fields["tokenizer.chat_template"] == "{{ messages }}"


def test_a_converted_model_needs_its_sources_no_more(hub):
    first = find_weights(LocalModel(repo=SMOLLM2))
    (hub / "model.safetensors").unlink()
    assert find_weights(LocalModel(repo=SMOLLM2)) == first


def test_a_gguf_file_of_a_repository_is_used_as_it_is(hub):
    (hub / "q4.gguf").write_bytes(b"GGUF")
    assert find_weights(LocalModel(repo="some/model", file="q4.gguf")).samefile(hub / "q4.gguf")
    with pytest.raises(SetupError, match=r"Could not download q5\.gguf from some/model"):
        find_weights(LocalModel(repo="some/model", file="q5.gguf"))


def test_the_default_model_is_read_from_shards_and_keeps_its_added_tokens(hub):
    shards = {
        "1.safetensors": TENSORS,
        "2.safetensors": {"model.layers.0.mlp.up_proj.weight": NUMBERED_ROWS},
    }
    call_tag = {"id": 4, "content": "<tool_call>", "special": False}
    documents = {
        "config.json": CONFIG | {"model_type": "smollm3"},
        "tokenizer.json": TOKENIZER | {"added_tokens": [*TOKENIZER["added_tokens"], call_tag]},
        "model.safetensors.index.json": {"weight_map": {t: name for name in shards for t in shards[name]}},
    }
    for name, document in documents.items():
        (hub / name).write_text(json.dumps(document))
    for name, tensors in shards.items():
        (hub / name).write_bytes(safetensors(tensors))
    (hub / "chat_template.jinja").write_text(
        "{{ 'Think' if enable_thinking else 'Reply' }}. {% generation %}{{ tools[0] }}{% endgeneration %}"
    )

    model = gguf.GGUFReader(weights := find_weights(LocalModel()))
    template = ollama_template(weights)
    assert template.startswith("{{ if .Tools }}Reply. {{ range $n, $tool := .Tools }}")
    assert "{{ else }}Reply.{{ end }}\n{{- range .Messages }}" in template
    assert {tensor.name: tensor.tensor_type.name for tensor in model.tensors} == {
        "blk.0.attn_k.weight": "Q8_0",
        "blk.0.attn_v.weight": "Q8_0",
        "output_norm.weight": "F32",
        "blk.0.ffn_up.weight": "Q4_0",
    }
    assert model.fields["smollm3.block_count"].contents() == 1
    assert model.fields["tokenizer.ggml.tokens"].contents()[4] == "<tool_call>"
    assert model.fields["tokenizer.ggml.token_type"].contents()[4] == gguf.TokenType.USER_DEFINED


@pytest.mark.parametrize("table", [{"program": "llama-server"}, {"arguments": ["--threads", "4"]}])
def test_a_table_that_sets_up_llama_cpp_keeps_the_model_that_it_was_written_for(hub, table):
    assert "SmolLM2-1.7B-Instruct-q8_0" in find_weights(LocalModel(**table)).name
