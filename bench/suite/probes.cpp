#include "bench/suite/probes.h"

#include <fmt/core.h>

namespace lanewise::bench {
namespace {

/// Too long for a table in registers.
constexpr int kTableLength = 512;
/// Too wide for dense loads and shuffles.
constexpr int kStride = 19;

/// `pattern` once for each `k` below `count`.
std::vector<std::string> numbered(std::string_view pattern, int count) {
  std::vector<std::string> copies(count);
  for (int k = 0; k < count; ++k) copies[k] = fmt::format(fmt::runtime(pattern), fmt::arg("k", k));
  return copies;
}

std::string statements(std::string_view pattern, int count) {
  std::string text;
  for (const std::string& statement : numbered(pattern, count)) text += statement + "\n";
  return text;
}

/// As a balanced tree, since a chain would measure the latency of additions.
std::string sum_of(std::span<const std::string> terms) {
  if (terms.size() == 1) return terms[0];
  const std::size_t half = terms.size() / 2;
  return fmt::format("({} + {})", sum_of(terms.first(half)), sum_of(terms.subspan(half)));
}

Source probe(std::string_view parameters, std::string_view body) {
  return parse_source(fmt::format("kernel probe({}) {{\nfor i < {} {{\n{}\n}}\n}}\n", parameters, kProbeTrips, body),
                      "<probe>");
}

}  // namespace

// Here and in the scatters, each access reads its indices a few vectors from the last one's, or they would share loads.
Source gather_probe(int gathers, int steps) {
  std::vector<std::string> terms = numbered("table[i64(ids[i + 32 * {k}])]", gathers);
  // Each chain's first step ends in the sum of the terms.
  for (std::string chain : numbered("x[i] * {k}.5", steps > 0 ? kOperationsPerStep / 2 : 0)) {
    for (int step = 1; step < steps; ++step) chain = fmt::format("({} + 0.25) * 0.75", chain);
    terms.push_back(chain);
  }
  return probe(fmt::format("in ids: i32[{0} + 32 * {1}], in table: f32[{2}], in x: f32[{0}], out y: f32[{0}]",
                           kProbeTrips, gathers, kTableLength),
               "y[i] = " + sum_of(terms));
}

Source strided_load_probe(int loads) {
  return probe(fmt::format("in x: f32[{0}, {1}], out y: f32[{0}]", kProbeTrips, kStride),
               "y[i] = " + sum_of(numbered("x[i, 2 * {k}]", loads)));
}

Source strided_store_probe(int stores) {
  return probe(fmt::format("in x: f32[{0}], out y: f32[{0}, {1}]", kProbeTrips, kStride),
               statements("y[i, 2 * {k}] = x[i]", stores));
}

Source scatter_probe(int stores) {
  return probe(fmt::format("in ids: i32[{0} + 32 * {1}], in x: f32[{0}], out y: f32[{1}, {2}]", kProbeTrips, stores,
                           kTableLength),
               statements("y[{k}, i64(ids[i + 32 * {k}]) & " + std::to_string(kTableLength - 1) + "] = x[i]", stores));
}

Source masked_store_probe(int stores) {
  return probe(fmt::format("in x: f32[{1}, {0}], out y: f32[{1}, {0}]", kProbeTrips, stores),
               statements("if x[{k}, i] > 0.0 {{ y[{k}, i] = x[{k}, i] }}", stores));
}

Source row_probe(int length) {
  return probe(fmt::format("in x: f32[{0}, {1}], out y: f32[{0}, {1}]", kProbeTrips, length + 1),
               fmt::format("for j < {} {{ y[i, j] = (x[i, j] * 0.5 + 1.0) * x[i, j] }}", length));
}

}  // namespace lanewise::bench
