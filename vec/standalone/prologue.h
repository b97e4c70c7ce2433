#pragma once

// The first header of emitted C++ that is built by the user's own compiler. Each flag that a kernel's results rest on
// is either set here, or demanded with an error.

#if __cplusplus < 202002L
#error "lanewise kernels need -std=c++20"
#endif

#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__ || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || \
    defined(__NO_SIGNED_ZEROS__) || (defined(__FLT_EVAL_METHOD__) && __FLT_EVAL_METHOD__ == 2)
#error "lanewise kernels need IEEE arithmetic: add -fno-fast-math"
#endif

#if defined(__clang__)
#pragma clang fp contract(off) reassociate(off)

// Clang has no pragma for the other flags, and no macro that shows them. So its optimizer is asked what it takes for
// granted: each of these calls is removed unless it has drawn the conclusion that the flag forbids.
namespace lanewise::standalone {

[[gnu::error("lanewise kernels need -fwrapv")]] void overflow_is_ruled_out();
[[gnu::error("lanewise kernels need -fno-strict-aliasing")]] void aliasing_is_ruled_out();
[[gnu::error("lanewise kernels need IEEE arithmetic: add -fno-fast-math")]] void special_values_are_ruled_out();

[[gnu::used]] static void probe_flags(int number, int* integer, float* real, float any) {
  const bool grows = number + 1 > number;
  if (__builtin_constant_p(grows)) overflow_is_ruled_out();
  *integer = 1;
  *real = 0;
  const int kept = *integer;
  if (__builtin_constant_p(kept)) aliasing_is_ruled_out();
  const bool is_nan = any != any;
  const bool keeps_bits = __builtin_bit_cast(int, any + 0.0F) == __builtin_bit_cast(int, any);
  if (__builtin_constant_p(is_nan) || __builtin_constant_p(keeps_bits)) special_values_are_ruled_out();
}

}  // namespace lanewise::standalone
#else
#pragma GCC optimize("wrapv", "no-strict-aliasing", "fp-contract=off")
#endif

// A kernel need not use all of its parameters, and a file that calls no math function defines none.
#pragma GCC diagnostic ignored "-Wunused-function"
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wunused-variable"

// Each file has its own copy of the math functions that it calls, so files for different targets can be linked.
#define LANEWISE_MATH_LINKAGE [[maybe_unused]] static inline

#define LANEWISE_OWN_COMPILER

#include "../kernel.h"

#if defined(LANEWISE_PLANNED_FOR_AVX512) && !defined(__AVX512VL__)
#pragma message("this kernel was planned for AVX-512, and is slower without -march=x86-64-v4")
#elif defined(LANEWISE_PLANNED_FOR_AVX2) && !(defined(__AVX2__) && defined(__FMA__) && defined(__F16C__))
#pragma message("this kernel was planned for AVX2, and is slower without -march=x86-64-v3")
#elif defined(LANEWISE_PLANNED_FOR_SSE42) && !defined(__SSE4_2__)
#pragma message("this kernel was planned for SSE4.2, and is slower without -march=x86-64-v2")
#endif
