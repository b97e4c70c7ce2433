// Each reader must refuse its input with its own kind of error, or give something that it can write and read again.

#include "tests/fuzz/readers.h"

#include <array>
#include <cstdlib>
#include <sstream>

#include "api/shapes.h"
#include "bench/driver/json.h"
#include "cli/npy.h"
#include "codegen/generate.h"
#include "ir/error.h"
#include "ir/parser.h"
#include "ir/printer.h"
#include "ir/verifier.h"
#include "program/weights.h"

namespace lanewise::testing {
namespace {

template <class Refusal, class Read>
auto unless_refused(Read read) -> std::optional<decltype(read())> {
  try {
    return read();
  } catch (const Refusal&) {
    return std::nullopt;
  }
}

void require_same(const std::string& written, const std::string& again) {
  if (written != again) throw std::logic_error("this text:\n" + written + "\nwas read back as:\n" + again);
}

std::vector<ir::Kernel> kernels_of(std::string_view input) {
  return unless_refused<ir::SourceError>([&] { return ir::parse(input, "fuzz.loop"); })
      .value_or(std::vector<ir::Kernel>());
}

bool read_loop(std::string_view input) {
  const std::vector<ir::Kernel> kernels = kernels_of(input);
  for (const ir::Kernel& kernel : kernels) {
    ir::verify(kernel);
    ir::input_hints(input, kernel.name);
    const std::string text = ir::print_with_locations(kernel);
    require_same(ir::print(kernel), ir::print(ir::parse(text, "printed.loop").at(0)));
  }
  return !kernels.empty();
}

/// Whatever the parser accepts must get through the passes and the emitter.
bool read_and_optimize(std::string_view input) {
  const std::vector<ir::Kernel> kernels = kernels_of(input);
  for (const ir::Kernel& kernel : kernels) codegen::generate(kernel, {});
  return !kernels.empty();
}

bool read_npy(std::string_view input) {
  for (const Type type : {Type::Bool, Type::I16, Type::F32, Type::I64}) {
    std::istringstream stream{std::string(input)};
    const auto tensor = unless_refused<UsageError>([&] { return cli::read_npy(stream, type); });
    if (!tensor) continue;
    if (tensor->length() != api::length_of(tensor->shape()) || tensor->length() * size_of(type) > std::ssize(input))
      throw std::logic_error("the file cannot hold " + api::describe(type, tensor->shape()));
    return true;
  }
  return false;
}

bool read_record(std::string_view input) {
  const auto record = unless_refused<UsageError>([&] { return TuningRecord::from_json(input); });
  if (record) require_same(record->to_json(), TuningRecord::from_json(record->to_json()).to_json());
  return record.has_value();
}

bool read_baseline(std::string_view input) {
  const auto baseline = unless_refused<UsageError>([&] { return bench::baseline_from_json(input, "fuzz.json"); });
  if (baseline) require_same(to_json(*baseline), to_json(bench::baseline_from_json(to_json(*baseline), "saved.json")));
  return baseline.has_value();
}

bool read_json(std::string_view input) {
  const bool is_record = read_record(input);
  return read_baseline(input) || is_record;
}

bool read_program(std::string_view input) {
  const auto read = unless_refused<SourceError>([&] { return parse_program(input, "fuzz.lw"); });
  if (read) require_same(read->state().fingerprint, parse_program(read->text(), "saved.lw").state().fingerprint);
  return read.has_value();
}

bool read_weights(std::string_view input) {
  static const Program owner = parse_program(R"(version 1
    program owner(out y: f32[2]) {
      constant w: f32[2, 3]
      constant codes: u8[5]
    })");
  constexpr std::size_t kBytes = 29;
  std::istringstream stream{std::string(input)};
  const auto weights = unless_refused<UsageError>([&] { return program::read_weights(stream, "fuzz", owner); });
  if (weights && input.size() < kBytes) throw std::logic_error("the file cannot hold the constants");
  return weights.has_value();
}

constexpr auto kReaders = std::to_array<Reader>({
    {"loop", "loop", read_loop},
    {"passes", "loop", read_and_optimize},
    {"npy", "npy", read_npy},
    {"json", "json", read_json},
    {"program", "program", read_program},
    {"weights", "weights", read_weights},
});

}  // namespace

std::span<const Reader> readers() { return kReaders; }

}  // namespace lanewise::testing

/// libFuzzer's entry point. LANEWISE_FUZZ_READER names the reader.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const char* const name = std::getenv("LANEWISE_FUZZ_READER");
  for (const lanewise::testing::Reader& reader : lanewise::testing::readers()) {
    if (name == nullptr || reader.name != name) continue;
    reader.read({reinterpret_cast<const char*>(data), size});
    return 0;
  }
  throw std::invalid_argument("LANEWISE_FUZZ_READER must name a reader");
}
