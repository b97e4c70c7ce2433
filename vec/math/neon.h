#pragma once

// xsimd serves AArch64 with some of its code for 32-bit ARM, which only approximates `f32` division and square roots,
// and rounds by way of integers. These specializations put the exact instructions in, also for xsimd's own functions.

#include <xsimd/xsimd.hpp>

#if XSIMD_WITH_NEON64

namespace xsimd {

template <>
inline batch<float>& batch<float>::operator/=(const batch<float>& other) noexcept {
  return *this = vdivq_f32(data, other.data);
}

#define LANEWISE_USE_INSTRUCTION(function, T, intrinsic) \
  template <>                                            \
  inline batch<T> function(const batch<T>& x) noexcept { \
    return intrinsic(x.data);                            \
  }

LANEWISE_USE_INSTRUCTION(sqrt, float, vsqrtq_f32)
LANEWISE_USE_INSTRUCTION(trunc, float, vrndq_f32)
LANEWISE_USE_INSTRUCTION(trunc, double, vrndq_f64)
LANEWISE_USE_INSTRUCTION(nearbyint, float, vrndnq_f32)
LANEWISE_USE_INSTRUCTION(nearbyint, double, vrndnq_f64)

#undef LANEWISE_USE_INSTRUCTION

}  // namespace xsimd

#endif
