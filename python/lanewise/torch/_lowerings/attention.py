"""`scaled_dot_product_attention` and its gradients, where PyTorch has chosen its fused operator for them."""

import logging
import math
from collections.abc import Callable
from typing import Any

import sympy
import torch
from torch._inductor import ir
from torch._inductor.graph import GraphLowering
from torch._inductor.virtualized import V, ops
from torch.fx import Node

from lanewise.torch._context import backend_option
from lanewise.torch._free_nests import Index, Result, Source
from lanewise.torch._lowerings.attention_rows import MOST_ELEMENTS_TO_COPY, Attention, copied, operands
from lanewise.torch._lowerings.spans import Spans
from lanewise.torch._product_rule import Product, hint_of, host_features, reason_for_library
from lanewise.torch._sizes import hint
from lanewise.torch._statements import Traced
from lanewise.torch._types import HALVES, widened

aten = torch.ops.aten
_log = logging.getLogger("lanewise.torch")

# Models mask with the least number of a type. Beside any greater entry, such a key has no weight.
_MASKED = torch.finfo(torch.bfloat16).min
_FEWEST_KEYS_TO_SKIP = 64
_FEWEST_ROWS_TO_TRANSPOSE = 16


def lower_attention(lower: Callable[..., Any], lowering: GraphLowering, *inputs: Any) -> Any:
    """Replaces the operators while Inductor's `lower` runs, or it would lay out their operands for the library."""
    operators = {node: node.target for node in lowering.graph.nodes if node.target in _LOWERINGS and _is_ours(node)}
    for node, operator in operators.items():
        node.target = _LOWERINGS[operator]
    try:
        return lower(lowering, *inputs)
    finally:
        for node, operator in operators.items():
            node.target = operator


def _is_ours(node: Node) -> bool:
    assert isinstance(node.target, torch._ops.OpOverload)
    given = dict(zip((argument.name for argument in node.target._schema.arguments), node.args, strict=False))
    given |= node.kwargs
    query, key, value = (given[name].meta["val"] for name in ("query", "key", "value"))  # type: ignore[union-attr]
    if query.device.type != "cpu" or given.get("dropout_p") or not query.dim() == key.dim() == value.dim() == 4:
        return False
    (batch, heads, queries, width), keys = map(hint_of, query.shape), [hint_of(size) for size in key.shape]
    # The library's errors are the right ones.
    fits = (
        batch and heads and keys[1] and keys == [batch, *map(hint_of, value.shape[1:3]), width] and heads % keys[1] == 0
    )
    if not fits or hint_of(value.shape[3]) != width or not query.dtype == key.dtype == value.dtype:
        return False
    product = Product(query.dtype, queries, width, keys[2], is_packed=True)
    reason = reason_for_library(product, host_features())
    if "grad_out" in given and not given["is_causal"]:
        reason = reason or reason_for_library_gradients(query.dtype, host_features())
    outcome = f"stays a library call: {reason}" if reason else "is generated"
    _log.info("%s attention of %s queries and %s keys %s", query.dtype, queries, keys[2], outcome)
    return reason is None


def reason_for_library_gradients(dtype: torch.dtype, features: frozenset[str]) -> str | None:
    """Ours take seven products for the library's five. They win where they skip keys, or its products are slow."""
    is_slow = dtype in HALVES or ("avx512_bw" in features and "intel" not in features)
    if is_slow or backend_option("products", "auto") == "generated":
        return None
    return "the library's gradients take fewer products"


def _forward(
    query: ir.TensorBox,
    key: ir.TensorBox,
    value: ir.TensorBox,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    attn_mask: ir.TensorBox | None = None,
    scale: float | None = None,
) -> tuple[ir.TensorBox, ...]:
    def logsumexp(top: Traced, total: Traced) -> list[Traced]:
        """Eager gives 0 for a row that is masked whole."""
        wide = widened(query.get_dtype())
        return [ops.where(ops.eq(top, ops.constant(-math.inf, wide)), ops.constant(0, wide), top + ops.log(total))]

    results = _results(query.get_size(), query.get_size()[:3])
    return tuple(_attention(query, key, value, is_causal, attn_mask, scale).forward(results, logsumexp))


def _backward(
    grad_out: ir.TensorBox,
    query: ir.TensorBox,
    key: ir.TensorBox,
    value: ir.TensorBox,
    out: ir.TensorBox,
    logsumexp: ir.TensorBox,
    dropout_p: float,
    is_causal: bool,
    *,
    attn_mask: ir.TensorBox | None = None,
    scale: float | None = None,
) -> tuple[ir.TensorBox, ...]:
    attention = _attention(query, key, value, is_causal, attn_mask, scale)
    query_count = attention.query.size[2]
    if is_causal:
        queries = Spans(lambda row: (row[-1], query_count))
    elif attention.keys.sources:
        queries = _transposed(attention.keys, query_count, attention.key.size[2])
    else:
        queries = Spans.whole(query_count)
    results = _results(query.get_size(), key.get_size(), value.get_size())
    return tuple(attention.gradients(grad_out, out, logsumexp, queries, results))


def _results(*sizes: Index) -> list[Result]:
    return [Result.like(x, size) for x, size in zip(V.graph.current_node.meta["val"], sizes, strict=True)]


def _attention(
    query: ir.TensorBox,
    key: ir.TensorBox,
    value: ir.TensorBox,
    is_causal: bool,
    attn_mask: ir.TensorBox | None,
    scale: float | None,
) -> Attention:
    mask = None if attn_mask is None else _without_repeats(attn_mask)
    key_count = sympy.sympify(key.get_size()[2])

    wide = widened(query.get_dtype())
    terms = copied(mask, wide, (2, 3, 1, 0)) if mask is not None and _pays_to_transpose(mask) else mask

    def add_mask(score: Traced, at: Index) -> Traced:
        return score if terms is None else score + ops.to_dtype(terms[at], wide)

    if is_causal:
        keys = Spans.up_to_the_diagonal(key_count)
    elif mask is not None and _may_skip_keys(mask, query):
        is_kept = Source(mask.size, lambda at: ops.logical_not(ops.le(mask[at], ops.constant(_MASKED, torch.float32))))
        keys = Spans.where(is_kept, Spans.whole(key_count), whole_if_none=True)
    else:
        keys = Spans.whole(key_count)
    return Attention(query.get_dtype(), *operands(query, key, value), scale, add_mask, keys)


def _without_repeats(mask: ir.TensorBox) -> Source:
    """It has four dimensions, of one element wherever the mask is broadcast."""
    source, example = Source.of(mask), V.graph.current_node.kwargs["attn_mask"].meta["val"]  # type: ignore[union-attr]
    repeats = [isinstance(stride, int) and stride == 0 for stride in example.stride()]
    size = [sympy.S.One if is_repeated else extent for extent, is_repeated in zip(source.size, repeats, strict=True)]
    return Source([sympy.S.One] * (4 - len(size)) + size, source.__getitem__)


def _may_skip_keys(mask: Source, query: ir.TensorBox) -> bool:
    """Finding the spans reads the mask once more. That pays if rows share it, or if it masks and is no bias."""
    node = V.graph.current_node.kwargs["attn_mask"]
    was_boolean = isinstance(node, Node) and node.target is aten.where.self
    is_shared = hint(sympy.prod(mask.size[:3])) < hint(sympy.prod(query.get_size()[:3]))
    return hint(mask.size[3]) >= _FEWEST_KEYS_TO_SKIP and (was_boolean or is_shared)


def _pays_to_transpose(mask: Source) -> bool:
    """Lanes can then run across the queries, for which no key is packed."""
    rows, count = hint(mask.size[2]), hint(sympy.prod(mask.size))
    return rows >= _FEWEST_ROWS_TO_TRANSPOSE and hint(mask.size[3]) > 1 and count <= MOST_ELEMENTS_TO_COPY


def _transposed(keys: Spans, query_count: sympy.Expr, key_count: sympy.Expr) -> Spans:
    """For each key, the queries whose spans have it."""

    def has_key(at: Index) -> Traced:
        begin, end = keys.of([*at[:2], at[3]])
        key = ops.index_expr(at[2], torch.int64)
        return ops.logical_and(ops.le(begin, key), ops.lt(key, end))

    batch, heads, _ = keys.sources[0].size
    return Spans.where(Source([batch, heads, key_count, query_count], has_key), Spans.whole(query_count))


_LOWERINGS: dict[object, Callable[..., Any]] = {
    aten._scaled_dot_product_flash_attention_for_cpu.default: _forward,
    aten._scaled_dot_product_flash_attention_for_cpu_backward.default: _backward,
}
for _lowering in _LOWERINGS.values():
    _lowering._inductor_lowering_function = True  # type: ignore[attr-defined]
