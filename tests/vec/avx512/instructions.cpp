// The AVX-512 instructions that vec/ and xsimd name, lane by lane, under the names that `launcher` gives to LLVM's
// intrinsics. One that is missing here is an undefined symbol, and an operand that is not modelled traps.

namespace {

template <class T, int N>
using Vector [[gnu::vector_size(N * sizeof(T))]] = T;

using F32x4 = Vector<float, 4>;
using F32x8 = Vector<float, 8>;
using F32x16 = Vector<float, 16>;
using F64x4 = Vector<double, 4>;
using F64x8 = Vector<double, 8>;
using I8x64 = Vector<signed char, 64>;
using I16x16 = Vector<short, 16>;
using I32x8 = Vector<int, 8>;
using I32x16 = Vector<int, 16>;
using I64x4 = Vector<long, 4>;
using I64x8 = Vector<long, 8>;
using Mask8 = unsigned char;
using Mask16 = unsigned short;

constexpr int kCurrentRounding = 4;

void require(bool condition) {
  if (!condition) __builtin_trap();
}

/// `result`, with `lane(i)` wherever `mask` has a bit.
template <class V, class Lane>
V merge(V result, unsigned long mask, Lane lane) {
  for (unsigned i = 0; i < sizeof(V) / sizeof(result[0]); ++i) {
    if ((mask >> i & 1) != 0) result[i] = lane(i);
  }
  return result;
}

template <class V, class Lane>
V each(Lane lane) {
  return merge(V{}, ~0UL, lane);
}

/// NaN and what is out of range give the least integer.
template <class To, class From>
To truncate(From x, To old, unsigned mask, int rounding = kCurrentRounding) {
  require(rounding == kCurrentRounding);
  const double limit = sizeof(old[0]) == 4 ? 0x1p31 : 0x1p63;
  return merge(old, mask, [&](int i) { return x[i] > -limit && x[i] < limit ? x[i] : -limit; });
}

/// The second operand, unless the first is strictly beyond it.
template <bool Greater, class V>
V extreme(V a, V b, int rounding) {
  require(rounding == kCurrentRounding);
  return each<V>([&](int i) { return (Greater ? a[i] > b[i] : a[i] < b[i]) ? a[i] : b[i]; });
}

/// Bits 0 and 1 of `control` are the direction, unless bit 2 asks for the current one. Bits 4 to 7 scale.
template <class V>
V round_scale(V x, int control, V old, unsigned mask) {
  require(control < 16);
  return merge(old, mask, [&](int i) {
    switch ((control & kCurrentRounding) != 0 ? 0 : control & 3) {
      case 0: return __builtin_rint(x[i]);
      case 1: return __builtin_floor(x[i]);
      case 2: return __builtin_ceil(x[i]);
      default: return __builtin_trunc(x[i]);
    }
  });
}

/// As far off as the instruction may be: it promises 14 bits.
float estimate_rsqrt(float x) {
  constexpr unsigned kLostBits = (1U << 9U) - 1;
  return __builtin_bit_cast(float,
                            __builtin_bit_cast(unsigned, static_cast<float>(1 / __builtin_sqrt(x))) & ~kLostBits);
}

short to_half(float x, int rounding) {
  require(rounding == 0);  // To nearest.
  return __builtin_bit_cast(short, static_cast<_Float16>(x));
}

}  // namespace

#define EMULATE(name, function, parameters, ...)               \
  [[gnu::weak]] function parameters __asm__("emulated." name); \
  function parameters { return __VA_ARGS__; }

// clang-format off
EMULATE("mask.cvttps2dq.512", I32x16 cvttps2dq, (F32x16 x, I32x16 old, Mask16 k, int r), truncate(x, old, k, r))
EMULATE("mask.cvttpd2dq.512", I32x8 cvttpd2dq, (F64x8 x, I32x8 old, Mask8 k, int r), truncate(x, old, k, r))
EMULATE("mask.cvttps2qq.512", I64x8 cvttps2qq, (F32x8 x, I64x8 old, Mask8 k, int r), truncate(x, old, k, r))
EMULATE("mask.cvttpd2qq.512", I64x8 cvttpd2qq, (F64x8 x, I64x8 old, Mask8 k, int r), truncate(x, old, k, r))
EMULATE("mask.cvttps2qq.256", I64x4 cvttps2qq, (F32x4 x, I64x4 old, Mask8 k), truncate(x, old, k))
EMULATE("mask.cvttpd2qq.256", I64x4 cvttpd2qq, (F64x4 x, I64x4 old, Mask8 k), truncate(x, old, k))
EMULATE("max.ps.512", F32x16 max, (F32x16 a, F32x16 b, int r), extreme<true>(a, b, r))
EMULATE("min.ps.512", F32x16 min, (F32x16 a, F32x16 b, int r), extreme<false>(a, b, r))
EMULATE("max.pd.512", F64x8 max, (F64x8 a, F64x8 b, int r), extreme<true>(a, b, r))
EMULATE("min.pd.512", F64x8 min, (F64x8 a, F64x8 b, int r), extreme<false>(a, b, r))
EMULATE("mask.rndscale.ps.512", F32x16 rndscale, (F32x16 x, int c, F32x16 old, Mask16 k, int), round_scale(x, c, old, k))
EMULATE("mask.rndscale.pd.512", F64x8 rndscale, (F64x8 x, int c, F64x8 old, Mask8 k, int), round_scale(x, c, old, k))
EMULATE("rsqrt14.ps.512", F32x16 rsqrt14, (F32x16 x, F32x16 old, Mask16 k),
        merge(old, k, [&](int i) { return estimate_rsqrt(x[i]); }))
EMULATE("mask.vcvtps2ph.512", I16x16 cvtps2ph, (F32x16 x, int r, I16x16 old, Mask16 k),
        merge(old, k, [&](int i) { return to_half(x[i], r); }))
EMULATE("permvar.si.512", I32x16 permd, (I32x16 table, I32x16 index),
        each<I32x16>([&](int i) { return table[index[i] & 15]; }))
EMULATE("vpermi2var.d.512", I32x16 permi2d, (I32x16 low, I32x16 index, I32x16 high),
        each<I32x16>([&](int i) { return ((index[i] & 16) != 0 ? high : low)[index[i] & 15]; }))
EMULATE("pshuf.b.512", I8x64 pshufb, (I8x64 table, I8x64 index),
        each<I8x64>([&](int i) { return index[i] < 0 ? 0 : table[(i & ~15) + (index[i] & 15)]; }))
// clang-format on
