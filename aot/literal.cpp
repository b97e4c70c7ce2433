#include "aot/literal.h"

#include "api/scalar.h"
#include "codegen/cpp_text.h"
#include "ir/scalar.h"

namespace lanewise::aot {

std::string literal(Type type, const Argument& number) {
  const auto own_type = static_cast<ir::Type>(type);
  std::uint64_t memory = 0;
  if (!api::store_number(type, number, &memory)) throw Error("internal error: a drawn number does not fit its type");
  // An entry point takes a half as its bits.
  const ir::Type passed = is_half(own_type) ? unsigned_twin(own_type) : own_type;
  return codegen::typed_literal(passed, ir::read_scalar(own_type, &memory)).text;
}

std::string string_literal(std::string_view text) { return codegen::quoted(text).text; }

}  // namespace lanewise::aot
