// All probes for one target and lane count.

#include "tests/vec/probes/elementwise.h"
#include "tests/vec/probes/reductions.h"
#if LANEWISE_LANES > 1
#include "tests/vec/probes/movement.h"
#endif

namespace lanewise::vec::test {
namespace {

template <class... T>
void list_arithmetic(Sink sink) {
  (list_elementwise<T>(sink), ...);
  const auto reductions = [sink]<class U>(U /*type*/) {
    if constexpr (!kIsHalf<U>) list_reductions<U>(sink);
  };
  (reductions(T{}), ...);
}

}  // namespace

extern "C" void lanewise_list_probes(Sink sink) {
  list_arithmetic<bool, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64>(sink);
#if LANEWISE_LANES > 1
  // Moving lanes depends on their width alone, so one type stands for each width.
  list_memory<u8>(sink);
  list_memory<bf16>(sink);
  list_memory<f32>(sink);
  list_memory<i64>(sink);
  list_indexed<f64, i32>(sink);
  list_shuffles<i8>(sink);
  list_shuffles<f16>(sink);
  list_shuffles<f32>(sink);
  list_shuffles<f64>(sink);
  list_lane_numbers(sink);
#endif
}

}  // namespace lanewise::vec::test
