"""The backend of `torch.compile(backend="lanewise")`. PyTorch finds it without an import."""

from lanewise.torch._counters import counters

__all__ = ["counters"]
