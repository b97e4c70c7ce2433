"""The backend of `torch.compile(backend="lanewise")`, which PyTorch finds without an import, and export."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, Literal

from lanewise.torch._counters import counters
from lanewise.torch._versions import require_supported

__all__ = ["counters", "export"]


def export(
    module: Any,
    arguments: Sequence[Any] | Mapping[str, Any] | None = None,
    folder: str | PathLike[str] | None = None,
    dynamic_shapes: Any = None,
    target: Literal["native", "sse4.2", "avx2", "avx512", "neon"] = "native",
    *,
    name: str = "model",
) -> None:
    """Write a `torch.nn.Module` or an `ExportedProgram` to `folder`, for `lanewise.load` and for C.

    `arguments` is an example of the inputs, as a tuple or by name, and `dynamic_shapes` is as in `torch.export.export`.
    An `ExportedProgram` needs neither. The C functions start with `lwp_` and `name`.
    """
    import torch

    require_supported(torch.__version__)

    # This imports Inductor's internals, which is safe only after the version is known.
    from lanewise.torch import _export

    _export.export(module, arguments, folder, dynamic_shapes, target, name)
