// Loads and stores, between pages that fault when they are touched.

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <string_view>

#include "tests/vec/harness.h"
#include "tests/vec/reference.h"

namespace lanewise::vec::test {
namespace {

class GuardedPage {
 public:
  GuardedPage()
      : mapping_(static_cast<char*>(mmap(nullptr, 3 * size_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))) {
    EXPECT_EQ(mprotect(data(), size_, PROT_READ | PROT_WRITE), 0);
  }
  ~GuardedPage() { munmap(mapping_, 3 * size_); }
  GuardedPage(const GuardedPage&) = delete;
  GuardedPage& operator=(const GuardedPage&) = delete;

  char* data() const { return mapping_ + size_; }
  i64 size() const { return size_; }

 private:
  i64 size_ = sysconf(_SC_PAGESIZE);
  char* mapping_;
};

/// Which elements an access touches, as offsets from its pointer.
struct Access {
  std::vector<i64> offsets;
  std::vector<u8> active;
  i64 count = 0;
};

class Memory : public ProbeTest {
 protected:
  Access draw_access(const Probe& probe) {
    const std::string_view name = probe.name;
    Access access;
    if (name.ends_with("first")) access.count = probe.constant != 0 ? probe.constant : draw(lanes() + 1);
    if (name.ends_with("strided")) access.count = draw(9) - 4;
    const i64 density = draw(5);
    const bool indexed = name.find("indexed") != std::string_view::npos;
    for (i64 lane = 0; lane < lanes(); ++lane) {
      const bool active =
          name.ends_with("masked") ? draw(4) < density : !name.ends_with("first") || lane < access.count;
      access.active.push_back(active ? 1 : 0);
      if (indexed) {
        access.offsets.push_back(active ? draw(2L * lanes()) - lanes() : -(1L << 30));
      } else {
        access.offsets.push_back(name.ends_with("strided") ? lane * access.count : lane);
      }
    }
    return access;
  }

  /// The pointer's place in the page that puts the access's lowest or highest active element against a guard.
  i64 place(const Access& access, i64 elements, bool at_end) const {
    std::optional<i64> edge;
    for (int lane = 0; lane < lanes(); ++lane) {
      const i64 offset = access.offsets[lane];
      if (access.active[lane] != 0 && (!edge || (at_end ? offset > *edge : offset < *edge))) edge = offset;
    }
    return edge ? (at_end ? elements - 1 : 0) - *edge : elements;
  }

  void check(const Probe& probe, bool at_end) {
    const Type type = probe.in;
    const std::string_view name = probe.name;
    const Access access = draw_access(probe);
    const i64 origin = place(access, page_.size() * 8 / type.bits, at_end);
    char* pointer = page_.data() + origin * type.bits / 8;

    Array values(type, lanes());
    Array indices(probe.constant == 32 ? kTypeOf<i32> : kTypeOf<i64>, lanes());
    std::memset(page_.data(), 0x3C, page_.size());
    for (int lane = 0; lane < lanes(); ++lane) {
      values.set(lane, random_value(type, 10, random()));
      indices.set(lane, access.offsets[lane]);
      if (access.active[lane] != 0) write(type, pointer, access.offsets[lane], random_value(type, 10, random()));
    }
    std::vector<char> want(page_.data(), page_.data() + page_.size());
    Array loaded = values;
    const bool loads = name.starts_with("load");
    probe.run(
        {values.data(), indices.data(), pointer, access.active.data(), loads ? loaded.data() : pointer, access.count});

    for (int lane = 0; lane < lanes(); ++lane) {
      const i64 at = origin + access.offsets[lane];
      const Bits before = access.active[lane] != 0 ? read(type, want.data(), at) : 0;
      if (loads) {
        ASSERT_EQ(loaded[lane], before) << describe(probe) << ", lane " << lane;
      } else if (access.active[lane] != 0) {
        const Real sum = value_of(type, before) + value_of(type, values[lane]);
        write(type, want.data(), at, name.starts_with("add") ? bits_of(type, sum) : values[lane]);
      }
    }
    ASSERT_EQ(std::memcmp(want.data(), page_.data(), want.size()), 0) << describe(probe);
  }

 private:
  GuardedPage page_;
};

TEST_P(Memory, TouchesTheActiveElementsAndNoOthers) {
  if (lanes() == 1) GTEST_SKIP() << "scalars are accessed by plain C++";
  for (const Probe& probe : probes(Family::kMemory)) {
    for (int trial = 0; trial < 200; ++trial) ASSERT_NO_FATAL_FAILURE(check(probe, trial % 2 == 0));
  }
}

TEST_ON_EACH_MODULE(Memory);

}  // namespace
}  // namespace lanewise::vec::test
