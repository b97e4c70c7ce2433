#pragma once

// The uses of vec/ that are common enough to compile ahead of time. Instantiating templates, and turning them into
// IR, is most of the cost of a kernel. So each function that this namespace calls is embedded as optimized bitcode,
// and the precompiled header keeps only its declaration. What is not listed here works too, and compiles more slowly.

#include "vec/kernel.h"

namespace lanewise::instances {

using namespace vec;

/// Stand for any argument, and take any results. Nothing here is ever run.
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
  use(v / v, sqrt(v), floor(v), round(v), isnan(v), cast<f64>(v));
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
    use(accumulator.across_lanes());
  }
  if constexpr (requires { accumulator.value(); }) use(accumulator.value());
}

template <class V>
void reductions(V v) {
  reduction<Sum<V>>(v);
  reduction<CascadedSum<V>>(v);
  reduction<Max<V>>(v);
  reduction<Welford<V>>(v);
}

/// What serves a loop of any width, one lane included.
template <int N>
void arithmetic() {
  floats(some<Lanes<f32, N>>());
  integers(some<Lanes<i32, N>>());
  integers(some<Lanes<i64, N>>());
  reductions(some<Lanes<f32, N>>());
}

template <int N, class... T>
void vectors_of() {
  (memory(some<T*>(), 0, some<Vec<T, N>>(), some<Mask<N>>()), ...);
  (use(cast<f32>(some<Vec<T, N>>()), cast<T>(some<Vec<f32, N>>())), ...);
}

template <int N>
void vectors() {
  arithmetic<N>();
  vectors_of<N, f32, i32, i64, u8, bf16>();
  masks(some<Mask<N>>());
}

/// `N` lanes of 32 bits fill a register. Only simple loops are widened to several.
template <int N>
void all_widths() {
  arithmetic<1>();
  vectors<N>();
  vectors<2 * N>();
  vectors<4 * N>();
  indirect(some<f32*>(), some<Vec<i32, N>>(), some<Vec<f32, N>>(), some<Mask<N>>());
  indirect(some<f32*>(), some<Vec<i64, N>>(), some<Vec<f32, N>>(), some<Mask<N>>());
  use(load_strided<N>(some<f32*>(), 0), rand(some<i64>(), some<Vec<i64, N>>()));
}

void instantiate() { all_widths<kRegisterLanes<f32>>(); }

}  // namespace lanewise::instances
