#include "cli/npy.h"

#include <gmock/gmock.h>

#include <sstream>

namespace lanewise::cli {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::string npy(const std::string& header, const std::string& data, char version = 1) {
  std::string length(version == 1 ? 2 : 4, '\0');
  length[0] = static_cast<char>(header.size());
  return "\x93NUMPY"s + version + '\0' + length + header + data;
}

std::string header(const std::string& descr, const std::string& shape, const std::string& fortran_order = "False") {
  return "{'descr': '" + descr + "', 'fortran_order': " + fortran_order + ", 'shape': " + shape + ", }  \n";
}

bench::Tensor read(const std::string& bytes, Type type) {
  std::istringstream stream(bytes);
  return read_npy(stream, type);
}

std::vector<std::int64_t> integers(const std::string& bytes, Type type) {
  const bench::Tensor tensor = read(bytes, type);
  std::vector<std::int64_t> values(tensor.length());
  for (std::int64_t i = 0; i < tensor.length(); ++i) values[i] = std::get<std::int64_t>(tensor.at(i));
  return values;
}

TEST(Npy, ReadsEveryFormatAndByteOrder) {
  for (const char version : {1, 2, 3}) {
    EXPECT_THAT(integers(npy(header("<i2", "(2,)"), "\1\2\3\0"s, version), Type::I16), ElementsAre(0x201, 3));
    EXPECT_THAT(integers(npy(header(">i2", "(2,)"), "\1\2\0\3"s, version), Type::I16), ElementsAre(0x102, 3));
  }
}

TEST(Npy, ReadsFortranOrder) {
  const std::string file = npy(header("|u1", "(2, 3, 2)", "True"), {0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11});
  EXPECT_THAT(read(file, Type::U8).shape(), ElementsAre(2, 3, 2));
  EXPECT_THAT(integers(file, Type::U8), ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11));
}

TEST(Npy, ReadsUnusualShapesAndSpellings) {
  EXPECT_THAT(integers(npy(header("|i1", "()"), "\7"), Type::I8), ElementsAre(7));
  EXPECT_THAT(read(npy(header("<f4", "(0, 3)", "True"), ""), Type::F32).shape(), ElementsAre(0, 3));
  EXPECT_THAT(integers(npy(R"({"shape":(1L,),"fortran_order":False,"descr":"i1"})", "\7"), Type::I8), ElementsAre(7));
  EXPECT_EQ(std::get<double>(read(npy(header("<u2", "(1,)"), "\xC0\x3F"), Type::BF16).at(0)), 1.5);
}

TEST(Npy, NamesWhatIsWrong) {
  std::string many_ones;
  for (int dimension = 0; dimension < 65; ++dimension) many_ones += "1,";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {npy(header("<f8", "(1,)"), "12345678"), "its dtype is float64, where f32 (float32) is needed"},
      {npy(header("|O", "(1,)"), ""), "its dtype is 'O'"},
      {npy("{'descr': [('a', '<f4')]}", ""), "records"},
      {npy(header("<f4", "(2,)"), "1234567"), "cut off: 7 bytes are too few for f32[2]"},
      {npy(header("<f4", "(4611686018427387904, 4)"), ""), "cut off"},
      {npy(header("<f4", "(-1,)"), ""), "header is damaged"},
      {npy("{'descr': '<f4'}", ""), "header is damaged"},
      {npy(header("<f4", "(1,)"), "1234", 4), "format 4"},
      {npy(header("<f4", "(" + many_ones + ")"), "1234"), "more than 64 dimensions"},
      {"1,2,3\n4,5,6\n", "not a .npy file"},
  };
  for (const auto& [bytes, message] : cases) {
    EXPECT_THAT([&] { read(bytes, Type::F32); }, ThrowsMessage<UsageError>(HasSubstr(message)));
  }
}

TEST(Npy, RefusesAFileThatIsCutAnywhere) {
  const std::string whole = npy(header("<f4", "(2,)"), "12345678");
  for (std::size_t length = 0; length < whole.size(); ++length) {
    EXPECT_THROW(read(whole.substr(0, length), Type::F32), UsageError) << length;
  }
}

}  // namespace
}  // namespace lanewise::cli
