#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <iterator>

#include "tests/fuzz/readers.h"

namespace lanewise::testing {
namespace {

namespace fs = std::filesystem;

TEST(Readers, AcceptTheirSeedsAndSurviveTheirBeingCutShort) {
  for (const Reader& reader : readers()) {
    ASSERT_FALSE(fs::is_empty(fs::path(LANEWISE_SEEDS) / reader.seeds));
    for (const fs::path& seed : fs::directory_iterator(fs::path(LANEWISE_SEEDS) / reader.seeds)) {
      SCOPED_TRACE(std::string(reader.name) + " reads " + seed.string());
      std::ifstream file(seed, std::ios::binary);
      const std::string input(std::istreambuf_iterator<char>(file), {});
      EXPECT_TRUE(reader.read(input));
      for (std::size_t size = 0; size < input.size(); size += 7) EXPECT_NO_THROW(reader.read(input.substr(0, size)));
    }
  }
}

}  // namespace
}  // namespace lanewise::testing
