#include "jit/embedded.h"

#include <cstddef>

namespace lanewise::jit {

struct Blob {
  const char* bytes;
  std::size_t size;

  std::string_view view() const { return {bytes, size}; }
};

struct PreludeBlobs {
  Blob headers, instances, math;
};

// NOLINTBEGIN(readability-identifier-naming): symbols of embedded.S.
extern "C" const PreludeBlobs lanewise_embedded_preludes[kIsas.size()];
extern "C" const Blob lanewise_embedded_identity;
// NOLINTEND(readability-identifier-naming)

backend::Prelude embedded_prelude(Isa isa) {
  const PreludeBlobs& blobs = lanewise_embedded_preludes[static_cast<std::size_t>(isa)];
  return {.headers = blobs.headers.view(), .instances = blobs.instances.view(), .math = blobs.math.view()};
}

std::string_view build_identity() { return lanewise_embedded_identity.view(); }

}  // namespace lanewise::jit
