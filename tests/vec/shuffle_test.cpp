// Operations whose result depends on the numbers of lanes.

#include <algorithm>
#include <string_view>

#include "tests/vec/harness.h"
#include "tests/vec/reference.h"

namespace lanewise::vec::test {
namespace {

class Shuffle : public ProbeTest {
 protected:
  std::vector<Bits> expected_lanes(const Probe& probe, const Array& in, const Array& indices, i64 count) const {
    const std::string_view name = probe.name;
    const i64 n = lanes();
    if (name == "shuffle") return {in[1], in[2 * n - 1], in[0], in[n]};
    if (name == "of") return {in[3], in[2], in[1], in[0]};
    std::vector<Bits> want;
    for (i64 i = 0; i < (name == "transpose" ? n * n : n); ++i) {
      if (name == "transpose") want.push_back(in[i % n * n + i / n]);
      if (name == "permute") want.push_back(in[static_cast<i64>(indices[i]) % probe.constant]);
      if (name == "broadcast") want.push_back(in[count]);
      if (name == "halves") want.push_back(in[(i + n / 2) % n]);
      if (name == "resize") want.push_back(in[i % 2]);
      if (name == "select") want.push_back(in[count == 0 ? i : n + i]);
      if (name == "arange") want.push_back(bits_of(probe.in, count - 3 * i));
      if (name == "first") want.push_back(i < count ? 1 : 0);
    }
    return want;
  }

  static std::vector<Bits> expected_of_mask(std::string_view name, const std::vector<u8>& mask, i64 lane) {
    if (name == "mask of") return {Bits{mask[1] != 0 && lane != 0}, Bits{mask[0] != 0 && lane != 0}};
    std::vector<Bits> set;
    for (size_t i = 0; i < mask.size(); ++i) {
      if (mask[i] != 0) set.push_back(i);
    }
    if (set.empty()) return {0, 0, ~0UL, ~0UL, 0};
    return {1, set.size() == mask.size() ? 1UL : 0UL, set.front(), set.back(), mask[lane] != 0 ? 1UL : 0UL};
  }
};

TEST_P(Shuffle, PutsEachLaneInItsPlace) {
  if (lanes() == 1) GTEST_SKIP() << "a scalar has nothing to rearrange";
  const i64 size = std::max(64, lanes() * lanes());
  for (const Probe& probe : probes(Family::kShuffle)) {
    for (int trial = 0; trial < 40; ++trial) {
      Array in(probe.in, size);
      Array out(probe.out, size);
      Array indices(kTypeOf<i32>, lanes());
      std::vector<u8> mask;
      for (i64 i = 0; i < size; ++i)
        in.set(i, trial == 0 ? bits_of(probe.in, -0.0) : random_value(probe.in, 7, random()));
      for (int lane = 0; lane < lanes(); ++lane) {
        indices.set(lane, random()());
        mask.push_back(draw(4) < trial % 5 ? 1 + draw(255) : 0);
      }
      const i64 count = draw(lanes());
      probe.run({.a = in.data(),
                 .b = indices.data(),
                 .c = in.data(),
                 .mask = mask.data(),
                 .out = out.data(),
                 .count = count});

      const bool of_mask = std::string_view(probe.name).starts_with("mask");
      const auto want = of_mask ? expected_of_mask(probe.name, mask, count) : expected_lanes(probe, in, indices, count);
      ASSERT_FALSE(want.empty()) << describe(probe);
      for (i64 i = 0; i < std::ssize(want); ++i) ASSERT_EQ(out[i], want[i]) << describe(probe) << ", element " << i;
    }
  }
}

TEST_ON_EACH_MODULE(Shuffle);

}  // namespace
}  // namespace lanewise::vec::test
