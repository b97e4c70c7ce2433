#include "program/weights.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <utility>

#include "api/shapes.h"
#include "api/stored_json.h"

namespace lanewise::program {
namespace {

constexpr api::StoredFormat kFormat{"weights", 1};
constexpr const char* kMetadata = "__metadata__";
constexpr std::int64_t kLengthBytes = 8;
/// The format's own limit.
constexpr std::uint64_t kMaxHeaderBytes = 100'000'000;

const char* stored_name(Type type) {
  // In the order of `Type`.
  constexpr std::array kNames = {"BOOL", "I8",  "I16",  "I32", "I64", "U8",      "U16",    "U32",
                                 "U64",  "F16", "BF16", "F32", "F64", "F8_E4M3", "F8_E5M2"};
  return kNames.at(static_cast<std::size_t>(type));
}

[[noreturn]] void refuse(std::string_view file_name, std::string_view problem) {
  throw UsageError(fmt::format("{} {}", file_name, problem));
}

api::Json parse_header(const std::string& text, std::string_view file_name) {
  // Copying and printing JSON recurse.
  const auto limit_depth = [&](int depth, api::Json::parse_event_t /*event*/, const api::Json& /*value*/) {
    if (depth > 8) refuse(file_name, "is not a safetensors file: its header nests too deeply");
    return true;
  };
  api::Json header = api::Json::parse(text, limit_depth, /*allow_exceptions=*/false);
  if (!header.is_object()) refuse(file_name, "is not a safetensors file: its header is no JSON object");
  return header;
}

void require_owner(const api::Field& header, std::string_view file_name, const Program& program) {
  const std::optional<api::Field> metadata = header.find(kMetadata);
  const std::optional<api::Field> format = metadata ? metadata->find("format") : std::nullopt;
  if (!format || format->text() != kFormat.name()) refuse(file_name, "does not hold the weights of a lanewise program");
  if (metadata->at("version").text() != std::to_string(kFormat.newest_version))
    metadata->at("version").refuse("\"1\", the only one that this release reads");
  if (metadata->at("program").text() != program.state().fingerprint) {
    refuse(file_name, fmt::format("belongs to another program than '{}', or the program's text has been changed",
                                  program.signature().name()));
  }
}

}  // namespace

WeightsLayout layout_of(const Program& program) {
  const std::vector<Constant>& constants = program.state().constants;
  WeightsLayout layout{.order = std::vector<std::size_t>(constants.size()),
                       .offsets = std::vector<std::int64_t>(constants.size())};
  // The format allows no gaps, so the tensors that keep the alignment come first.
  std::iota(layout.order.begin(), layout.order.end(), 0);
  std::ranges::sort(layout.order, {}, [&](std::size_t at) {
    return std::pair(-std::countr_zero(static_cast<std::uint64_t>(constants[at].bytes | kAlignment)), at);
  });

  api::Json header = {{kMetadata,
                       {{"format", kFormat.name()},
                        {"version", std::to_string(kFormat.newest_version)},
                        {"program", program.state().fingerprint}}}};
  std::int64_t end = 0;
  for (const std::size_t at : layout.order) {
    const auto& [name, type, shape, bytes] = constants[at];
    if (name == kMetadata) throw UsageError(fmt::format("a constant named {} cannot be saved", kMetadata));
    header[name] = {{"dtype", stored_name(type)}, {"shape", shape}, {"data_offsets", {end, end + bytes}}};
    layout.offsets[at] = std::exchange(end, end + bytes);
  }
  layout.header = std::string(kLengthBytes, '\0') + header.dump();
  layout.header.resize((layout.header.size() + kAlignment - 1) / kAlignment * kAlignment, ' ');
  const std::int64_t length = std::ssize(layout.header) - kLengthBytes;
  std::memcpy(layout.header.data(), &length, kLengthBytes);
  for (std::int64_t& offset : layout.offsets) offset += std::ssize(layout.header);
  layout.bytes = std::ssize(layout.header) + end;
  return layout;
}

Weights read_weights(std::istream& stream, std::string_view file_name, const Program& program) {
  const std::int64_t size = stream.seekg(0, std::ios::end).tellg();
  const auto read = [&](std::int64_t offset, void* data, std::int64_t bytes) {
    if (!stream.seekg(offset).read(static_cast<char*>(data), bytes)) refuse(file_name, "cannot be read");
  };
  const auto require_size = [&](std::uint64_t needed) {
    if (size >= 0 && needed > static_cast<std::uint64_t>(size))
      refuse(file_name, fmt::format("is cut off: it has {} bytes, and needs at least {}", size, needed));
  };
  std::uint64_t length = 0;
  require_size(kLengthBytes);
  read(0, &length, kLengthBytes);
  if (length > kMaxHeaderBytes) refuse(file_name, "is not a safetensors file");
  require_size(kLengthBytes + length);
  std::string text(length, '\0');
  read(kLengthBytes, text.data(), std::ssize(text));
  const api::Json json = parse_header(text, file_name);
  const api::Field header(json, file_name);
  require_owner(header, file_name, program);

  const std::vector<Constant>& constants = program.state().constants;
  const std::int64_t start = kLengthBytes + std::ssize(text);
  std::vector<std::int64_t> offsets;
  for (const auto& [name, type, shape, bytes] : constants) {
    const api::Field entry = header.at(name);
    entry.require(entry.at("dtype").text() == stored_name(type) && entry.at("shape").json() == api::Json(shape),
                  api::describe(type, shape));
    const api::Field range = entry.at("data_offsets");
    const std::vector<api::Field> ends = range.elements();
    range.require(ends.size() == 2 && ends[1].size() - ends[0].size() == bytes, fmt::format("{} bytes apart", bytes));
    require_size(static_cast<std::uint64_t>(ends[1].size()) + start);
    offsets.push_back(start + ends[0].size());
  }
  Weights weights(constants);
  for (std::size_t at = 0; at < constants.size(); ++at) read(offsets[at], weights.data(at), constants[at].bytes);
  return weights;
}

}  // namespace lanewise::program
