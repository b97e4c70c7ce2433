"""Where lanewise lowers an operator differently from Inductor."""

from lanewise.torch._lowerings import exact, faster
from lanewise.torch._lowerings.registry import LOWERINGS

__all__ = ["LOWERINGS", "exact", "faster"]
