#pragma once

// A thread's floating-point mode: its rounding direction, its flushing of denormals and its traps. A pool's worker
// has a mode of its own, so each task takes on that of the thread that called the kernel.

namespace lanewise::standalone {

#if defined(__x86_64__)
using FloatMode = unsigned;
/// The rest of MXCSR only records exceptions.
constexpr FloatMode kMxcsrControl = 0xFFC0;

static inline FloatMode float_mode() { return __builtin_ia32_stmxcsr() & kMxcsrControl; }
static inline void set_float_mode(FloatMode mode) {
  __builtin_ia32_ldmxcsr((__builtin_ia32_stmxcsr() & ~kMxcsrControl) | mode);
}
#elif defined(__clang__)
using FloatMode = unsigned long;

static inline FloatMode float_mode() { return __builtin_arm_rsr64("fpcr"); }
static inline void set_float_mode(FloatMode mode) { __builtin_arm_wsr64("fpcr", mode); }
#else
using FloatMode = unsigned;

static inline FloatMode float_mode() { return __builtin_aarch64_get_fpcr(); }
static inline void set_float_mode(FloatMode mode) { __builtin_aarch64_set_fpcr(mode); }
#endif

/// Calls `task` in `mode`, and restores the thread's own. Setting a mode is slow, so equal ones are left alone.
template <class Status>
static inline Status run_in_float_mode(FloatMode mode, Status (*task)(void*, long, long), void* context, long begin,
                                       long end) {
  const FloatMode own = float_mode();
  if (own == mode) return task(context, begin, end);
  set_float_mode(mode);
  const Status status = task(context, begin, end);
  set_float_mode(own);
  return status;
}

}  // namespace lanewise::standalone
