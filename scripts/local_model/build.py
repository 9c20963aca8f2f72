"""Builds SmolLM2-135M-Instruct for llama.cpp: a real model that needs no key and two cores.

It is big enough to prove a wire format, and too small for anything else. In a virtualenv that has
the packages of requirements.txt:

    python scripts/local_model/build.py FOLDER
    llama-server --model FOLDER/smollm2.gguf --jinja --ctx-size 4096 --port 8081
"""

import argparse
import json
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401  (importing it lets numpy read the bfloat16 weights)
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
CHAT_TEMPLATE = Path(__file__).with_name("chat.jinja")


def read_json(name: str) -> dict:
    return json.loads(Path(hf_hub_download(REPOSITORY, name)).read_bytes())


def add_architecture(writer: gguf.GGUFWriter, config: dict) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(writer: gguf.GGUFWriter, config: dict, tokenizer: dict) -> None:
    by_id = {number: text for text, number in tokenizer["model"]["vocab"].items()}
    kinds = [gguf.TokenType.NORMAL] * len(by_id)
    for added in tokenizer["added_tokens"]:
        kinds[added["id"]] = gguf.TokenType.CONTROL
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([by_id[number] for number in range(len(by_id))])
    writer.add_token_types(kinds)
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(CHAT_TEMPLATE.read_text())


def pair_rotary_rows(weight: np.ndarray, head_size: int) -> np.ndarray:
    """Transformers rotates row i of a head with row i + half; llama.cpp rotates neighbours."""
    within_head = np.arange(head_size).reshape(2, -1).T.ravel()
    head_starts = np.arange(0, len(weight), head_size)
    return weight[np.add.outer(head_starts, within_head).ravel()]


def add_weights(writer: gguf.GGUFWriter, config: dict) -> None:
    names = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    for name, weight in load_file(hf_hub_download(REPOSITORY, "model.safetensors")).items():
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            weight = pair_rotary_rows(weight, head_size)
        precision = np.float16 if weight.ndim > 1 else np.float32  # norms must be 32-bit
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), weight.astype(precision))


def build(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    unfinished = folder / "smollm2.partial"
    config = read_json("config.json")
    writer = gguf.GGUFWriter(unfinished, arch="llama")
    add_architecture(writer, config)
    add_tokenizer(writer, config, read_json("tokenizer.json"))
    add_weights(writer, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return unfinished.replace(folder / "smollm2.gguf")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="where to write smollm2.gguf (270 MB)")
    print(build(parser.parse_args().folder))
