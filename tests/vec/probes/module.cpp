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

#if LANEWISE_LANES > 1
template <class... T>
void list_movement(Sink sink) {
  (list_memory<T>(sink), ...);
  (list_shuffles<T>(sink), ...);
}
#endif

}  // namespace

extern "C" void lanewise_list_probes(Sink sink) {
  list_arithmetic<bool, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64>(sink);
#if LANEWISE_LANES > 1
  list_movement<u8, bf16, f32, i64>(sink);
  list_indexed<f64, i32>(sink);
  list_masks(sink);
#endif
#if LANEWISE_LANES > 1 && LANEWISE_EVERY_TYPE
  list_movement<i8, i16, u16, f16, i32, u32, u64, f64>(sink);
#endif
}

}  // namespace lanewise::vec::test
