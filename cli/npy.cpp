#include "cli/npy.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <fstream>

#include "api/shapes.h"
#include "cli/files.h"

namespace lanewise::cli {
namespace {

using bench::Tensor;

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::size_t kMaxHeaderBytes = 1 << 20;

struct Dtype {
  Type type;
  std::string_view code;
  std::string_view name;
};

constexpr std::array<Dtype, 15> kDtypes = {{
    {Type::Bool, "b1", "bool"},
    {Type::I8, "i1", "int8"},
    {Type::I16, "i2", "int16"},
    {Type::I32, "i4", "int32"},
    {Type::I64, "i8", "int64"},
    {Type::U8, "u1", "uint8"},
    {Type::U16, "u2", "uint16"},
    {Type::U32, "u4", "uint32"},
    {Type::U64, "u8", "uint64"},
    {Type::F16, "f2", "float16"},
    {Type::BF16, "u2", "its bits as uint16"},
    {Type::F32, "f4", "float32"},
    {Type::F64, "f8", "float64"},
    {Type::F8E4M3, "u1", "its bits as uint8"},
    {Type::F8E5M2, "u1", "its bits as uint8"},
}};

const Dtype& dtype_of(Type type) { return *std::ranges::find(kDtypes, type, &Dtype::type); }

struct Header {
  std::string code;
  bool big_endian = false;
  bool fortran_order = false;
  Shape shape;
};

/// Reads the header's Python dictionary, such as `{'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }`.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  Header parse() {
    std::optional<std::string_view> descr;
    std::optional<bool> fortran_order;
    std::optional<Shape> shape;
    expect("{");
    items_until("}", [&] {
      const std::string_view key = string();
      expect(":");
      if (key == "descr") {
        if (accept("[")) throw UsageError("it holds records, not plain numbers");
        descr = string();
      } else if (key == "fortran_order") {
        fortran_order = boolean();
      } else if (key == "shape") {
        shape = tuple();
      } else {
        fail();
      }
    });
    if (!descr || !fortran_order || !shape) fail();
    const std::size_t code_start = std::min(descr->find_first_not_of("<>|="), descr->size());
    return {std::string(descr->substr(code_start)), descr->starts_with('>'), *fortran_order, *shape};
  }

 private:
  [[noreturn]] static void fail() { throw UsageError("its header is damaged"); }

  bool accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail();
  }

  template <class Item>
  void items_until(std::string_view closer, Item item) {
    while (!accept(closer)) {
      item();
      if (!accept(",")) return expect(closer);
    }
  }

  std::string_view string() {
    const bool single = accept("'");
    if (!single) expect("\"");
    const std::size_t length = rest_.find(single ? '\'' : '"');
    if (length == std::string_view::npos) fail();
    const std::string_view content = rest_.substr(0, length);
    rest_.remove_prefix(length + 1);
    return content;
  }

  bool boolean() {
    if (accept("True")) return true;
    expect("False");
    return false;
  }

  Shape tuple() {
    Shape shape;
    expect("(");
    items_until(")", [&] {
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), shape.emplace_back());
      if (error != std::errc() || shape.back() < 0) fail();
      rest_.remove_prefix(end - rest_.data());
      if (shape.size() > api::kMaxRank) throw UsageError(fmt::format("it has more than {} dimensions", api::kMaxRank));
      accept("L");  // Python 2 wrote its long integers so.
    });
    return shape;
  }

  std::string_view rest_;
};

std::string read_header_bytes(std::istream& stream, std::size_t count) {
  std::string bytes(count, '\0');
  if (!stream.read(bytes.data(), count)) throw UsageError("it is cut off inside its header");
  return bytes;
}

Header read_header(std::istream& stream) {
  std::string magic(kMagic.size(), '\0');
  stream.read(magic.data(), magic.size());
  if (magic != kMagic) throw UsageError("it is not a .npy file");
  const int version = static_cast<unsigned char>(read_header_bytes(stream, 2)[0]);
  if (version < 1 || version > 3) throw UsageError(fmt::format("it has .npy format {}; 1 to 3 are known", version));
  const std::string length_bytes = read_header_bytes(stream, version == 1 ? 2 : 4);
  std::uint32_t length = 0;
  std::memcpy(&length, length_bytes.data(), length_bytes.size());
  if (length > kMaxHeaderBytes) throw UsageError("its header is damaged");
  return HeaderParser(read_header_bytes(stream, length)).parse();
}

void require_dtype(const Header& header, Type type) {
  if (header.code == dtype_of(type).code) return;
  const auto found = std::ranges::find(kDtypes, header.code, &Dtype::code);
  const std::string name = found != kDtypes.end() ? std::string(found->name) : fmt::format("'{}'", header.code);
  throw UsageError(fmt::format("its dtype is {}, where {} ({}) is needed", name, name_of(type), dtype_of(type).name));
}

/// The bytes from here to the end, unless the stream is a pipe.
std::optional<std::int64_t> bytes_left(std::istream& stream) {
  const std::streampos here = stream.tellg();
  if (here < 0) return std::nullopt;
  const std::streampos end = stream.seekg(0, std::ios::end).tellg();
  stream.seekg(here);
  return end - here;
}

Tensor read_elements(std::istream& stream, Type type, const Shape& shape) {
  const auto require_all = [&](std::int64_t bytes) {
    if (bytes / size_of(type) >= api::length_of(shape)) return;
    throw UsageError(fmt::format("it is cut off: {} bytes are too few for {}", bytes, api::describe(type, shape)));
  };
  // Checked first, so that a damaged shape does not ask for the memory.
  if (const auto bytes = bytes_left(stream)) require_all(*bytes);
  Tensor tensor(type, shape);
  require_all(stream.read(reinterpret_cast<char*>(tensor.data()), tensor.byte_count()).gcount());
  return tensor;
}

Tensor to_row_major(const Tensor& source) {
  const Shape& shape = source.shape();
  Tensor result(source.type(), shape);
  for (std::int64_t from = 0; from < source.length(); ++from) {
    std::int64_t rest = from;
    std::int64_t to = 0;
    for (const std::int64_t extent : shape) {
      to = to * extent + rest % extent;
      rest /= extent;
    }
    std::memcpy(result.element(to), source.element(from), size_of(source.type()));
  }
  return result;
}

}  // namespace

Tensor read_npy(std::istream& stream, Type type) {
  const Header header = read_header(stream);
  require_dtype(header, type);
  Tensor tensor = read_elements(stream, type, header.shape);
  if (header.big_endian) {
    for (std::int64_t i = 0; i < tensor.length(); ++i) std::reverse(tensor.element(i), tensor.element(i + 1));
  }
  return header.fortran_order ? to_row_major(tensor) : std::move(tensor);
}

Tensor read_npy(const std::filesystem::path& path, Type type) {
  try {
    std::ifstream stream(path, std::ios::binary);
    if (!stream) throw UsageError(std::generic_category().message(errno));
    return read_npy(stream, type);
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("cannot read {}: {}", path.string(), error.what()));
  }
}

void write_npy(const std::filesystem::path& path, const Tensor& tensor) {
  constexpr std::size_t kPreambleBytes = kMagic.size() + 4;
  constexpr std::size_t kAlignment = 64;
  std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                   size_of(tensor.type()) == 1 ? '|' : '<', dtype_of(tensor.type()).code,
                                   fmt::join(tensor.shape(), ", "), tensor.shape().size() == 1 ? "," : "");
  header.append(kAlignment - 1 - (kPreambleBytes + header.size()) % kAlignment, ' ').push_back('\n');
  if (header.size() > 0xFFFF) throw UsageError(fmt::format("cannot write {}: too many dimensions", path.string()));
  const std::string version_and_length = {1, 0, static_cast<char>(header.size()),
                                          static_cast<char>(header.size() >> 8)};
  const std::string_view elements(reinterpret_cast<const char*>(tensor.data()), tensor.byte_count());
  write_whole(path, {kMagic, version_and_length, header, elements});
}

}  // namespace lanewise::cli
