#include "jit/embedded.h"

#include <cstddef>

namespace lanewise::jit {

struct Blob {
  const char* bytes;
  std::size_t size;

  std::string_view view() const { return {bytes, size}; }
};

// NOLINTBEGIN(readability-identifier-naming): symbols of embedded.S.
extern "C" const Blob lanewise_embedded_headers[kIsas.size()];
extern "C" const Blob lanewise_embedded_instances[kIsas.size()];
extern "C" const Blob lanewise_embedded_math[kIsas.size()];
extern "C" const Blob lanewise_embedded_identity;
// NOLINTEND(readability-identifier-naming)

backend::Prelude embedded_prelude(Isa isa) {
  const auto index = static_cast<std::size_t>(isa);
  return {.headers = lanewise_embedded_headers[index].view(),
          .instances = lanewise_embedded_instances[index].view(),
          .math = lanewise_embedded_math[index].view()};
}

std::string_view build_identity() { return lanewise_embedded_identity.view(); }

}  // namespace lanewise::jit
