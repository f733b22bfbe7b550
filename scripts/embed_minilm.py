#!/usr/bin/env python3
"""Embeds texts with all-MiniLM-L6-v2, for the `recall` example.

Each line in is a JSON list of texts, and each line out is a list of their vectors.

pip install huggingface_hub onnxruntime 'tokenizers>=1'
"""

import json
import sys
from importlib import import_module

MODEL = "Xenova/all-MiniLM-L6-v2"
MOST_TOKENS = 256


def main() -> None:
    """Answers each line as it comes."""
    # Imported by name, so that checking this file's types needs none of them.
    download = import_module("huggingface_hub").hf_hub_download
    model = import_module("onnxruntime").InferenceSession(download(MODEL, "onnx/model.onnx"))
    tokenizers = import_module("tokenizers")
    tokenizer = tokenizers.Tokenizer.from_file(download(MODEL, "tokenizer.json")).compile()

    def embed(text: str) -> list[float]:
        tokens = tokenizer.encode(text, padding=None, truncation=tokenizers.Truncation(MOST_TOKENS))
        inputs = {
            "input_ids": [tokens.ids],
            "attention_mask": [tokens.attention_mask],
            "token_type_ids": [tokens.type_ids],
        }
        return list(map(float, model.run(None, inputs)[0][0].mean(axis=0)))

    for line in sys.stdin:
        print(json.dumps([embed(text) for text in json.loads(line)]), flush=True)


if __name__ == "__main__":
    main()
