// Loads and stores, between pages that fault when they are touched.

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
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

  /// `count` random elements that touch one of the guards.
  char* fill(const GuardedPage& page, Type type, i64 count, bool at_end) {
    char* buffer = page.data() + (at_end ? page.size() - count * type.bits / 8 : 0);
    for (i64 i = 0; i < count; ++i) write(type, buffer, i, random_value(type, 10, random()));
    return buffer;
  }

  /// The lanes lie within the window from the leading one, just past it, or anywhere.
  void check_window(const Probe& probe, bool at_end) {
    const i64 length = 1 + draw(4 * probe.constant);
    const char* buffer = fill(page_, probe.in, length, at_end);
    const i64 leader = std::string_view(probe.name).ends_with("descending") ? lanes() - 1 : 0;
    const i64 base = draw(2) == 0 ? draw(9) - 4 : (5L << 32) + draw(9);
    const i64 start = draw(length);
    const bool scattered = draw(4) == 0;
    const i64 reach = std::min(probe.constant + draw(2), length - start);
    std::vector<i64> places;
    std::vector<i32> indices;
    std::vector<u8> active;
    for (i64 lane = 0; lane < lanes(); ++lane) {
      active.push_back(draw(8) != 0 ? 1 : 0);
      const i64 place = lane == leader ? start : (scattered ? draw(length) : start + draw(reach));
      places.push_back(active[lane] != 0 ? place : draw(2001) - 1000);
      indices.push_back(static_cast<i32>(places[lane] - base));
    }
    Array loaded(probe.in, lanes());
    probe.run({&base, indices.data(), buffer, active.data(), loaded.data(), length});
    for (i64 lane = 0; lane < lanes(); ++lane) {
      if (active[lane] == 0) continue;
      ASSERT_EQ(loaded[lane], read(probe.in, buffer, places[lane])) << describe(probe) << ", lane " << lane;
    }
  }

  void check_tile(const Probe& probe, bool at_end) {
    const i64 rows = 1 + draw(2 * lanes() + 1);
    const i64 columns = 1 + draw(2 * lanes() + 1);
    const i64 from_stride = rows + draw(3);
    const i64 to_stride = columns + draw(3);
    const i64 to_length = (rows - 1) * to_stride + columns;
    const char* from = fill(page_, probe.in, (columns - 1) * from_stride + rows, at_end);
    char* to = fill(other_page_, probe.in, to_length, at_end);
    const std::vector<char> before(to, to + to_length * probe.in.bits / 8);
    const i64 sizes[] = {from_stride, to_stride, rows, columns};
    probe.run({.b = sizes, .c = from, .out = to});
    for (i64 i = 0; i < to_length; ++i) {
      const i64 column = i % to_stride;
      const Bits want = column < columns ? read(probe.in, from, column * from_stride + i / to_stride)
                                         : read(probe.in, before.data(), i);
      ASSERT_EQ(read(probe.in, to, i), want) << describe(probe) << ", " << rows << " by " << columns;
    }
  }

 private:
  GuardedPage page_;
  GuardedPage other_page_;
};

TEST_P(Memory, TouchesTheActiveElementsAndNoOthers) {
  if (lanes() == 1) GTEST_SKIP() << "scalars are accessed by plain C++";
  for (const Probe& probe : probes(Family::kMemory)) {
    for (int trial = 0; trial < 200; ++trial) ASSERT_NO_FATAL_FAILURE(check(probe, trial % 2 == 0));
  }
}

TEST_P(Memory, GathersNearbyElementsWithinTheBuffer) {
  if (lanes() == 1) GTEST_SKIP() << "scalars are accessed by plain C++";
  for (const Probe& probe : probes(Family::kWindow)) {
    for (int trial = 0; trial < 200; ++trial) ASSERT_NO_FATAL_FAILURE(check_window(probe, trial % 2 == 0));
  }
}

TEST_P(Memory, CopiesAMatrixTransposedAndSparesTheGaps) {
  if (lanes() == 1 || lanes() > 8) GTEST_SKIP() << "tiles are 2 to 8 lanes wide here";
  for (const Probe& probe : probes(Family::kTile)) {
    for (int trial = 0; trial < 40; ++trial) ASSERT_NO_FATAL_FAILURE(check_tile(probe, trial % 2 == 0));
  }
}

TEST_ON_EACH_MODULE(Memory);

}  // namespace
}  // namespace lanewise::vec::test
