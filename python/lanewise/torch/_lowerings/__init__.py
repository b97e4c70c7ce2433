"""Where lanewise lowers an operator differently from Inductor."""

from lanewise.torch._lowerings import (
    convolutions,
    exact,
    faster,
    flex_attention,
    indices,
    int4,
    products,
    recurrences,
    recurrent_layers,
    scalars,
    scans,
    searches,
    segments,
    sorts,
    updates,
    views,
)
from lanewise.torch._lowerings.registry import LOWERINGS

__all__ = [
    "LOWERINGS",
    "convolutions",
    "exact",
    "faster",
    "flex_attention",
    "indices",
    "int4",
    "products",
    "recurrences",
    "recurrent_layers",
    "scalars",
    "scans",
    "searches",
    "segments",
    "sorts",
    "updates",
    "views",
]
