#!/usr/bin/env python3
"""Generates text with a pretrained language model and a static cache, beside Inductor. Needs `transformers torchao`.

Only the step for one token is compiled, with frozen weights. In float32, its text must be eager's.
"""

import argparse
import copy
import statistics
import time
from pathlib import Path

import timing
import torch
import torch._inductor.config
import transformers
from pytorch import own_copy, require_vectorized_inductor, set_up
from torchao.quantization import Int8WeightOnlyConfig, IntxWeightOnlyConfig, PerGroup, quantize_

PROMPT = "Explain in a few sentences why the sky is blue."
QUANTIZATIONS = {"int8": Int8WeightOnlyConfig(), "int4": IntxWeightOnlyConfig(torch.int4, PerGroup(32))}
WEIGHTS = ["f32", "bf16", *QUANTIZATIONS]


def with_weights(model, weights: str):
    model = copy.deepcopy(model).to(torch.bfloat16 if weights == "bf16" else torch.float32)
    if weights in QUANTIZATIONS:
        quantize_(model, QUANTIZATIONS[weights])
    return model


def generator(model, prompt: torch.Tensor, count: int, backend: str | None):
    """Gives a function that returns the tokens, and the seconds of a step."""
    cache = transformers.StaticCache(model.config, max_cache_len=prompt.shape[1] + count)

    def step(token, position):
        logits = model(token, position_ids=position, past_key_values=cache).logits
        return logits[:, -1].argmax(-1, keepdim=True)

    decode = torch.compile(own_copy(step), backend=backend, fullgraph=True, dynamic=False) if backend else step

    def generate() -> tuple[list[int], float]:
        cache.reset()
        tokens, seconds = [step(prompt, torch.arange(prompt.shape[1])[None])], []
        for position in range(prompt.shape[1], prompt.shape[1] + count - 1):
            start = time.perf_counter()
            tokens.append(decode(tokens[-1], torch.tensor([[position]])))
            seconds.append(time.perf_counter() - start)
        return [int(token) for token in tokens], statistics.median(seconds)

    return generate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weights", nargs="+", choices=WEIGHTS, default=WEIGHTS)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--tokens", type=int, default=32)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--against", default="inductor", help="a backend of torch.compile")
    parser.add_argument("--json", type=Path)
    options = parser.parse_args()
    set_up(options.threads)
    require_vectorized_inductor()
    torch._inductor.config.freezing = True

    tokenizer = transformers.AutoTokenizer.from_pretrained(options.model)
    chat = [{"role": "user", "content": PROMPT}]
    prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")["input_ids"]
    pretrained = transformers.AutoModelForCausalLM.from_pretrained(options.model, dtype=torch.float32).eval()
    rows = []
    for weights in options.weights:
        torch.compiler.reset()
        eager, theirs, ours = (
            generator(with_weights(pretrained, weights), prompt, options.tokens, backend)
            for backend in (None, options.against, "lanewise")
        )
        tokens, expected = ours()[0], eager()[0]
        if weights == "f32" and tokens != expected:
            raise SystemExit(f"{tokenizer.decode(tokens)!r} is not eager's {tokenizer.decode(expected)!r}")
        theirs()
        rounds = timing.in_rounds({"lanewise": ours, options.against: theirs}, options.rounds, lambda run: run()[1])
        rows.append({"name": weights, "family": "generation", "rounds": rounds})
        rates = "  ".join(f"{name} {1e6 / timing.microseconds(rounds, name):.1f}" for name in rounds)
        text = "eager's text" if tokens == expected else "another text than eager's"
        print(f"{weights:5} tokens/s: {rates}   {text}", flush=True)
    timing.save(rows, options.json)


if __name__ == "__main__":
    main()
