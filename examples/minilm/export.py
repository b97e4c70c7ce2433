"""Exports a sentence embedder for any batch and length: `python export.py FOLDER`. It needs `transformers`."""

import sys

import lanewise
import lanewise.torch
import torch
from transformers import AutoModel, AutoTokenizer

NAME = "sentence-transformers/all-MiniLM-L6-v2"


class Embedder(torch.nn.Module):
    """The mean of the tokens' vectors, scaled to length 1."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = AutoModel.from_pretrained(NAME)

    def forward(self, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        tokens = self.encoder(ids, attention_mask=mask).last_hidden_state
        return torch.nn.functional.normalize((tokens * mask[..., None]).sum(1) / mask.sum(1, keepdim=True))


def main(folder: str) -> None:
    embedder = Embedder().eval()
    # The code is tuned for the example's sizes, and right for all.
    example = torch.randint(1000, 30000, (4, 64)), torch.ones(4, 64, dtype=torch.int64)
    axes = {0: torch.export.Dim("batch"), 1: torch.export.Dim("length", max=512)}
    lanewise.torch.export(embedder, example, folder, dynamic_shapes=(axes, axes), name="minilm")

    program, tokenizer = lanewise.load(folder), AutoTokenizer.from_pretrained(NAME)
    for sentences in (["A cat sleeps."], ["A kitten is asleep on the mat.", "Stocks fell.", "It rains."]):
        tokens = tokenizer(sentences, padding=True, return_tensors="pt")
        ours = torch.from_numpy(program(tokens.input_ids, tokens.attention_mask))
        torch.testing.assert_close(ours, embedder(tokens.input_ids, tokens.attention_mask).detach())
    print(f"{folder} gives PyTorch's results")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
