import copy

import pytest
import torch
import torch.nn.functional as F
from lanewise.torch import counters
from torch import nn


class Transformer(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(50, 32)
        self.layer = nn.TransformerEncoderLayer(32, 4, 64, dropout=0, activation="gelu", batch_first=True)
        self.predict = nn.Linear(32, 50)

    def forward(self, tokens):
        logits = self.predict(self.layer(self.embed(tokens[:, :-1])))
        return F.cross_entropy(logits.flatten(0, 1), tokens[:, 1:].flatten())


def losses(model, forward, batches):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.3, momentum=0.9)
    for batch in batches:
        optimizer.zero_grad()
        loss = forward(batch)
        loss.backward()
        optimizer.step()
        yield loss.item()


@pytest.fixture(autouse=True)
def only_kernels():
    before = counters()
    yield
    assert counters()["kernels"] > before["kernels"]
    assert counters()["fallbacks"] == before["fallbacks"]


def test_a_transformer_trains_with_eagers_losses():
    ours = Transformer()
    theirs = copy.deepcopy(ours)
    batches = [(torch.randint(50, (4, 1)) + torch.arange(17)) % 50 for _ in range(20)]
    expected = list(losses(theirs, theirs, batches))
    assert list(losses(ours, torch.compile(ours, backend="lanewise"), batches)) == pytest.approx(expected, abs=1e-4)
    assert expected[-1] < expected[0] / 2


def test_a_convolutional_network_has_eagers_gradients_and_statistics():
    ours = nn.Sequential(nn.Conv2d(3, 8, 3, bias=False), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(3, 2, 1))
    theirs, images = copy.deepcopy(ours), torch.randn(4, 3, 14, 14)
    torch.compile(ours, backend="lanewise")(images).square().mean().backward()
    theirs(images).square().mean().backward()
    torch.testing.assert_close([p.grad for p in ours.parameters()], [p.grad for p in theirs.parameters()])
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


@pytest.mark.pretrained
@torch.no_grad()
def test_pretrained_t5():
    from transformers import AutoModelForSeq2SeqLM

    model = AutoModelForSeq2SeqLM.from_pretrained("google-t5/t5-small").eval()
    inputs = {"input_ids": torch.randint(3, 30000, (2, 40)), "decoder_input_ids": torch.randint(3, 30000, (2, 24))}
    logits = torch.compile(model, backend="lanewise")(**inputs, use_cache=False).logits
    torch.testing.assert_close(logits, model(**inputs, use_cache=False).logits, rtol=1e-4, atol=1e-4)


@pytest.mark.pretrained
@torch.no_grad()
def test_pretrained_resnet():
    from transformers import AutoModelForImageClassification

    model = AutoModelForImageClassification.from_pretrained("microsoft/resnet-50").eval()
    images = torch.randn(2, 3, 224, 224)
    logits = torch.compile(model, backend="lanewise")(images).logits
    torch.testing.assert_close(logits, model(images).logits, rtol=1e-4, atol=1e-4)


@pytest.mark.pretrained
@torch.no_grad()
def test_pretrained_whisper():
    from transformers import WhisperForConditionalGeneration

    model = WhisperForConditionalGeneration.from_pretrained("openai/whisper-tiny").eval()
    inputs = {"input_features": torch.randn(1, 80, 3000) / 2, "decoder_input_ids": torch.randint(50000, (1, 12))}
    logits = torch.compile(model, backend="lanewise")(**inputs, use_cache=False).logits
    torch.testing.assert_close(logits, model(**inputs, use_cache=False).logits, rtol=1e-3, atol=1e-3)
