#include "cli/files.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>

#include <lanewise/lanewise.hpp>
#include "tests/jit/scratch_folder.h"

namespace lanewise::cli {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Files : public jit::testing::ScratchFolder {
 protected:
  fs::path at(const std::string& name) const { return folder / name; }
  std::ptrdiff_t count() const { return std::distance(fs::directory_iterator(folder), {}); }
  std::string content(const std::string& name) const {
    std::ifstream file(at(name));
    return {std::istreambuf_iterator<char>(file), {}};
  }
};

TEST_F(Files, AWriteThatRunsOutOfRoomLeavesTheOldFileAndNoOther) {
  write_whole(at("out"), {"old"});
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{4, usual.rlim_max};
  setrlimit(RLIMIT_FSIZE, &small);
  std::string message;
  try {
    write_whole(at("out"), {"much longer"});
  } catch (const UsageError& error) {
    message = error.what();
  }
  setrlimit(RLIMIT_FSIZE, &usual);
  EXPECT_THAT(message, HasSubstr("File too large"));
  EXPECT_EQ(content("out"), "old");
  EXPECT_EQ(count(), 1);
}

TEST_F(Files, ALinkStaysALink) {
  fs::create_symlink("not yet", at("link"));
  write_whole(at("link"), {"new"});
  EXPECT_EQ(content("not yet"), "new");
  fs::create_symlink("circle", at("circle"));
  EXPECT_THAT([&] { write_whole(at("circle"), {"new"}); }, ThrowsMessage<UsageError>(HasSubstr("symbolic links")));
}

TEST_F(Files, APipeStaysAPipe) {
  ASSERT_EQ(mkfifo(at("pipe").c_str(), S_IRWXU), 0);
  const int reader = open(at("pipe").c_str(), O_RDONLY | O_NONBLOCK);
  write_whole(at("pipe"), {"one", "two"});
  std::string received(6, ' ');
  EXPECT_EQ(read(reader, received.data(), received.size()), 6);
  close(reader);
  EXPECT_EQ(received, "onetwo");
  EXPECT_TRUE(fs::is_fifo(at("pipe")));
}

TEST_F(Files, TheSourceIsNoOutput) {
  write_whole(at("k.loop"), {"kernel k() {}"});
  EXPECT_THROW(require_not_a_source(at("./k.loop"), {.files = {at("k.loop")}}), UsageError);
  EXPECT_THROW(require_not_a_source(at("k.loop"), {.plan_file = at("k.loop")}), UsageError);
  EXPECT_NO_THROW(require_not_a_source(at("k.cpp"), {.files = {at("k.loop")}}));
}

}  // namespace
}  // namespace lanewise::cli
