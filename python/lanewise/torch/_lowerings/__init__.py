"""Where lanewise lowers an operator differently from Inductor."""

from lanewise.torch._lowerings import exact, faster, indices, int4, products, scalars, updates, views
from lanewise.torch._lowerings.registry import LOWERINGS

__all__ = ["LOWERINGS", "exact", "faster", "indices", "int4", "products", "scalars", "updates", "views"]
