// lanewise-math-sweep: prints the largest error of each math function on each target that this CPU runs.

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstdio>
#include <optional>
#include <string>

#include "tests/math/measure.h"

namespace lanewise::math_test {
namespace {

constexpr const char* kUsage = R"(usage: lanewise-math-sweep [--stride N] [--core-stride N] [--samples N] [FUNCTION]...
  --stride N       try every Nth f32 of each unary function (default 1: all of them)
  --core-stride N  the same for magnitudes from 2^-26 to 2^8 (default: the stride)
  --samples N      random inputs for each function and type (default 10000000)
Exits with 1 if a function misses its bound.
)";

constexpr std::uint64_t kChunk = 4096;

struct Options {
  std::uint64_t stride = 1;
  std::uint64_t core_stride = 0;
  std::uint64_t samples = 10'000'000;
  std::vector<Reference> functions;
};

bool parse_count(std::string_view text, std::uint64_t& count) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  return error == std::errc() && end == text.end() && count > 0 && count <= UINT32_MAX;
}

std::optional<Options> parse(std::span<char*> arguments) {
  Options options;
  for (std::size_t i = 1; i < arguments.size(); ++i) {
    const std::string_view word = arguments[i];
    std::uint64_t* count = word == "--stride"        ? &options.stride
                           : word == "--core-stride" ? &options.core_stride
                           : word == "--samples"     ? &options.samples
                                                     : nullptr;
    const auto function = std::ranges::find(references(), word, &Reference::name);
    if (function != references().end()) {
      options.functions.push_back(*function);
    } else if (count == nullptr) {
      std::fprintf(stderr, "'%s' is no option or function\n", arguments[i]);
      return std::nullopt;
    } else if (i + 1 == arguments.size() || !parse_count(arguments[i + 1], *count)) {
      std::fprintf(stderr, "%s needs a positive 32-bit number\n", std::string(word).c_str());
      return std::nullopt;
    } else {
      ++i;
    }
  }
  if (options.core_stride == 0) options.core_stride = options.stride;
  if (options.functions.empty()) options.functions.assign(references().begin(), references().end());
  return options;
}

void walk_f32(const Reference& function, const Options& options, std::vector<WorstError>& worst) {
  const std::vector<Target> targets = runnable_targets();
  for (std::uint64_t bits = 0; bits <= UINT32_MAX;) {
    Inputs<float> inputs;
    while (inputs.a.size() < kChunk && bits <= UINT32_MAX) {
      const auto x = std::bit_cast<float>(static_cast<std::uint32_t>(bits));
      inputs.add(x);
      bits += std::abs(x) >= 0x1p-26f && std::abs(x) < 0x1p8f ? options.core_stride : options.stride;
    }
    measure(function, targets, std::move(inputs), worst);
  }
}

template <class T>
bool sweep(const Reference& function, const Options& options) {
  const std::vector<Target> targets = runnable_targets();
  std::vector<WorstError> worst;
  measure(function, targets, special_inputs<T>(function), worst);
  for (std::uint64_t done = 0; done < options.samples; done += kChunk) {
    measure(function, targets, random_inputs<T>(function, std::min(kChunk, options.samples - done), done), worst);
  }
  if (sizeof(T) == 4 && !function.binary) walk_f32(function, options, worst);

  std::printf("%-14s f%zu", std::string(function.name).c_str(), 8 * sizeof(T));
  for (std::size_t t = 0; t < targets.size(); ++t) {
    std::printf("  %s %.2f", std::string(targets[t].name).c_str(), worst[t].ulp);
  }
  const WorstError largest = std::ranges::max(worst, {}, &WorstError::ulp);
  const bool kept = largest.ulp <= function.bound;
  std::printf("  %s%s\n", kept ? "" : "OVER THE BOUND: ", largest.ulp > 0 ? largest.where().c_str() : "");
  std::fflush(stdout);
  return kept;
}

}  // namespace
}  // namespace lanewise::math_test

int main(int argc, char** argv) {
  using namespace lanewise::math_test;
  const std::optional<Options> options = parse(std::span(argv, argc));
  if (!options) {
    std::fputs(kUsage, stderr);
    return 2;
  }
  bool kept = true;
  for (const Reference& function : options->functions) {
    kept &= sweep<float>(function, *options);
    kept &= sweep<double>(function, *options);
  }
  return kept ? 0 : 1;
}
