#pragma once

// Loads the probes, and holds their data.

#include <gtest/gtest.h>

#include <cstddef>
#include <random>
#include <string>
#include <vector>

#include "tests/vec/probes/probe.h"

namespace lanewise::vec::test {

/// An element of any type, in the low bits.
using Bits = u64;

/// A test that runs once for each module, such as "avx2_8", and skips those that this CPU cannot run.
class ProbeTest : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override;

  /// Fails the test if there are none.
  std::vector<Probe> probes(Family family) const;
  int lanes() const { return lanes_; }
  /// From 0 to `limit - 1`.
  i64 draw(i64 limit) { return static_cast<i64>(random_() % limit); }
  std::mt19937_64& random() { return random_; }

 private:
  std::vector<Probe> probes_;
  int lanes_ = 0;
  std::mt19937_64 random_{1};  // NOLINT(cert-msc51-cpp, bugprone-random-generator-seed)
};

std::vector<const char*> module_names();

#define TEST_ON_EACH_MODULE(Suite)                                        \
  INSTANTIATE_TEST_SUITE_P(Vec, Suite, testing::ValuesIn(module_names()), \
                           [](const auto& module) { return std::string(module.param); })

/// Such as "cast f32 -> u8", for messages.
std::string describe(const Probe& probe);

Bits read(Type type, const void* array, i64 index);
void write(Type type, void* array, i64 index, Bits value);

class Array {
 public:
  Array(Type type, i64 count) : type_(type), words_(count * type.bits / 64 + 1) {}

  Bits operator[](i64 index) const { return read(type_, words_.data(), index); }
  void set(i64 index, Bits value) { write(type_, words_.data(), index, value); }
  void* data() { return words_.data(); }
  const void* data() const { return words_.data(); }

 private:
  Type type_;
  std::vector<u64> words_;
};

}  // namespace lanewise::vec::test
