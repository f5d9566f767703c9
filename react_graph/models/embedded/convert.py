"""Turn SmolLM2's published files into one quantised GGUF file, without PyTorch."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  Importing it teaches NumPy bfloat16.
from safetensors import safe_open

SIZE_RATIOS = {"Q4_0": 0.3, "Q8_0": 0.54, "F16": 1.01}
"""Each quantisation that we write, and its file's rough size as a share of the source's."""


def convert(
    folder: Path, target: Path, quantisation: str, progress: Callable[[int, int], None]
) -> None:
    """Write `target` from the model in `folder`. `progress` gets tensors done and in all."""
    config = _read(folder / "config.json")
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{quantisation}"])
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    _add_shape(writer, config)
    _add_tokenizer(writer, folder, config)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    with safe_open(folder / "model.safetensors", framework="numpy") as source:
        keys = source.keys()
        for done, key in enumerate(keys, 1):
            name = names.get_name(key, try_suffixes=(".weight",))
            tensor = _pair_rotary_rows(name, source.get_tensor(key).astype("float32"), config)
            kind = gguf.GGMLQuantizationType[_precision(name, tensor.ndim, quantisation)]
            writer.add_tensor(name, gguf.quantize(tensor, kind), raw_dtype=kind)
            progress(done, len(keys))
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    finally:
        writer.close()


def _read(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _add_shape(writer: Any, config: dict[str, Any]) -> None:
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(float(config["rope_theta"]))
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def _add_tokenizer(writer: Any, folder: Path, config: dict[str, Any]) -> None:
    tokenizer = _read(folder / "tokenizer.json")
    added = {token["id"]: token["content"] for token in tokenizer["added_tokens"]}
    texts = {number: text for text, number in tokenizer["model"]["vocab"].items()} | added
    numbers = range(config["vocab_size"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([texts[number] for number in numbers])
    writer.add_token_types(
        [gguf.TokenType.CONTROL if number in added else gguf.TokenType.NORMAL for number in numbers]
    )
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(_read(folder / "tokenizer_config.json")["chat_template"])


def _pair_rotary_rows(name: str, tensor: Any, config: dict[str, Any]) -> Any:
    """The source rotates a head's two halves together, and llama.cpp its neighbouring rows."""
    heads = {"attn_q": config["num_attention_heads"], "attn_k": config["num_key_value_heads"]}
    if count := heads.get(name.split(".")[-2]):
        return tensor.reshape(count, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
    return tensor


def _precision(name: str, dimensions: int, quantisation: str) -> str:
    if dimensions == 1:
        return "F32"
    # The embeddings are also the output layer, where four bits cost the most accuracy.
    return "Q8_0" if name == "token_embd.weight" and quantisation == "Q4_0" else quantisation
