#pragma once

// The uses of vec/ that are common enough to compile ahead of time. Instantiating templates, and turning them into
// IR, is most of the cost of a kernel. So each function that this namespace calls is embedded as optimized bitcode,
// and the precompiled header keeps only its declaration. What is not listed here works too, and compiles more slowly.

#include "vec/kernel.h"

// NOLINTBEGIN(misc-redundant-expression, misc-definitions-in-headers): only the types matter, and it is compiled once
namespace lanewise::instances {

using namespace vec;

/// Placeholders for arguments and results, which force instantiation. Nothing here is ever run.
template <class T>
T some() {
  __builtin_trap();
}
template <class... T>
void use(T... /*results*/) {}

template <class T, int N>
void memory(T* p, i64 n, Vec<T, N> v, Mask<N> m) {
  using V = Vec<T, N>;
  use(V(*p), V::loadu(p), V::loadu(p, n), V::loadu(p, m), select(m, v, v), v[n]);
  v.store(p);
  v.store(p, n);
  v.store(p, m);
}

template <class T, class I, int N>
void indirect(T* p, Vec<I, N> index, Vec<T, N> v, Mask<N> m) {
  use(load_lanes(p, index), load_lanes(p, index, m), gather(p, index), gather(p, index, m));
  scatter(p, index, v);
  scatter_add(p, index, v);
}

template <class V>
void numbers(V v) {
  use(v + v, v - v, v * v, -v, v<v, v <= v, v> v, v >= v, v == v, v != v);
  use(minimum(v, v), maximum(v, v), abs(v), select(true, v, v));
  use(cast<f32>(v), cast<i32>(v), cast<i64>(v));
}

template <class V>
void floats(V v) {
  numbers(v);
  use(v / v, sqrt(v), floor(v), round(v), fma(v, v, v), isnan(v), cast<f64>(v));
}

template <class V>
void common_math(V v) {
  use(exp(v), log(v), tanh(v), erf(v), sigmoid(v), rsqrt(v));
}

template <class V>
void integers(V v) {
  numbers(v);
  const auto divider = some<Divider<ElementOf<V>>>();
  use(v & v, v | v, v ^ v, ~v, v << v, v >> v, shift_left(v, v), shift_right(v, v));
  use(floordiv(v, v), floormod(v, v), floordiv(v, divider), floormod(v, divider));
  if constexpr (kIsVector<V>) use(V::arange(0, 1));
}

template <int N>
void masks(Mask<N> m) {
  use(Mask<N>(true), Mask<N>::first(some<i64>()), m & m, m | m, ~m, any(m), all(m), first_lane(m), cast<f32>(m));
}

template <class Accumulator, class V>
void reduction(V v) {
  Accumulator accumulator;
  accumulator.add(v);
  accumulator.merge(accumulator);
  if constexpr (kIsVector<V>) {
    accumulator.add_where(v == v, v);
    use(accumulator.across_lanes(), accumulator.template fold_to<kRegisterLanes<f32>>());
  }
  if constexpr (requires { accumulator.value(); }) use(accumulator.value());
}

template <int N>
void arg_reduction(Vec<f32, N> v, Vec<i64, N> position) {
  ArgMax<Vec<f32, N>> best;
  best.add(v, position);
  best.add(v, i64(0), i64(1));
  best.merge(best);
  use(best.across_lanes().position(), best.template fold_to<kRegisterLanes<f32>>());
}

template <int N>
void unsigned_words(Vec<u32, N> v) {
  use(v + v, v * v, v ^ v, v < v, floordiv(v, some<Divider<u32>>()), floormod(v, some<Divider<u32>>()), rand(v, v));
  use(cast<i32>(v), cast<i64>(v), cast<u32>(some<Vec<i32, N>>()), cast<u32>(some<Vec<i64, N>>()));
}

template <int N>
void non_contiguous(f32* p, Vec<i32, N> index, Vec<f32, N> v, Mask<N> m) {
  indirect(p, index, v, m);
  indirect(p, cast<i64>(index), v, m);
  use(load_strided<N>(p, 0), gather_near<N>(p, 0, 0, index, m), gather_near<2 * N>(p, 0, 0, index, m));
  store_strided(p, 0, v);
}

template <class V>
void reductions(V v) {
  reduction<Sum<V>>(v);
  reduction<CascadedSum<V>>(v);
  reduction<Max<V>>(v);
  reduction<Welford<V>>(v);
  Dot<V> products;
  products.add(v, v);
  products.add_where(v == v, v, v);
}

template <int N, class... T>
void vectors_of() {
  (memory(some<T*>(), 0, some<Vec<T, N>>(), some<Mask<N>>()), ...);
  (use(cast<f32>(some<Vec<T, N>>()), cast<T>(some<Vec<f32, N>>())), ...);
}

template <int N>
void any_loop() {
  floats(some<Lanes<f32, N>>());
  common_math(some<Lanes<f32, N>>());
  reductions(some<Lanes<f32, N>>());
  integers(some<Lanes<i32, N>>());
  if constexpr (N <= 2 * kRegisterLanes<f32>) integers(some<Lanes<i64, N>>());
  if constexpr (N > 1) {
    vectors_of<N, f32, i32, u8, bf16>();
    masks(some<Mask<N>>());
  }
}

template <int N>
void complex_loop() {
  vectors_of<N, i64>();
  unsigned_words(some<Vec<u32, N>>());
  arg_reduction(some<Vec<f32, N>>(), some<Vec<i64, N>>());
}

/// `N` lanes of 32 bits fill a register. The simpler a loop, the more registers wide it may be.
template <int N>
void all_widths() {
  any_loop<1>();
  any_loop<N>();
  any_loop<2 * N>();
  any_loop<4 * N>();
  complex_loop<N>();
  complex_loop<2 * N>();
  non_contiguous(some<f32*>(), some<Vec<i32, N>>(), some<Vec<f32, N>>(), some<Mask<N>>());
}

void instantiate() { all_widths<kRegisterLanes<f32>>(); }

}  // namespace lanewise::instances
// NOLINTEND(misc-redundant-expression, misc-definitions-in-headers)
