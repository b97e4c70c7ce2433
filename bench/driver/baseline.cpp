#include "bench/driver/baseline.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <set>

namespace lanewise::bench {
namespace {

namespace fs = std::filesystem;

constexpr double kStandardErrors = 3;

bool measure_the_same(const Figure& one, const Figure& other) {
  return one.name == other.name && one.conditions == other.conditions && one.sizes == other.sizes;
}

fs::path folder_of(const Baseline& baseline) { return (fs::path(".") / baseline.file_name).parent_path(); }

fs::path source_of(const Baseline& baseline, const Figure& old) {
  return old.path.empty() ? fs::path(old.file) : folder_of(baseline) / old.path;
}

bool is_gone(const fs::path& file) {
  std::error_code ignored;
  return !fs::exists(file, ignored);
}

bool have_same_file(const Baseline& baseline, const Figure& old, const Figure& now) {
  const fs::path source = source_of(baseline, old);
  std::error_code ignored;
  return is_gone(source) ? old.file == now.file : fs::equivalent(source, now.file, ignored);
}

/// A kernel of the same name in another file keeps its figure, unless that file is gone, as after a move.
bool supersedes(const Baseline& baseline, const Figure& newer, const Figure& old) {
  return measure_the_same(newer, old) && (have_same_file(baseline, old, newer) || is_gone(source_of(baseline, old)));
}

[[noreturn]] void refuse(const Baseline& baseline, const std::string& kernel, const std::set<std::string>& held,
                         const std::string& wanted) {
  throw UsageError(
      fmt::format("{} has kernel '{}' for {}, but not for {}; these cannot be compared, so first run "
                  "with --save-baseline alone",
                  baseline.file_name, kernel, fmt::join(held, " and "), wanted));
}

}  // namespace

void Baseline::update(const std::vector<Figure>& newer) {
  for (const Figure& figure : newer) {
    std::erase_if(figures, [&](const Figure& old) { return supersedes(*this, figure, old); });
    std::error_code ignored;
    figures.emplace_back(figure).path = fs::relative(figure.file, folder_of(*this), ignored);
  }
  // So that saving again changes only the numbers in the file.
  std::ranges::sort(figures, {}, [](const Figure& figure) {
    return std::tie(figure.conditions.cpu, figure.conditions.deterministic, figure.conditions.threads, figure.name,
                    figure.sizes, figure.file, figure.path);
  });
}

bool Baseline::covers(const std::string& kernel, const Conditions& conditions) const {
  std::set<std::string> cpus;
  std::set<std::string> variants;
  for (const Figure& figure : figures) {
    if (figure.name != kernel) continue;
    if (figure.conditions == conditions) return true;
    cpus.insert(fmt::format("the CPU '{}'", figure.conditions.cpu));
    if (figure.conditions.cpu == conditions.cpu) variants.insert(describe_variant(figure.conditions));
  }
  if (!variants.empty()) refuse(*this, kernel, variants, describe_variant(conditions));
  if (!cpus.empty()) refuse(*this, kernel, cpus, fmt::format("this CPU, '{}'", conditions.cpu));
  return false;
}

const Figure* Baseline::find(const Figure& now) const {
  if (!covers(now.name, now.conditions)) return nullptr;
  std::set<std::string> sizes;
  std::set<std::string> files;
  const Figure* found = nullptr;
  for (const Figure& figure : figures) {
    if (figure.name != now.name || figure.conditions != now.conditions) continue;
    sizes.insert(describe_sizes(figure.sizes));
    if (figure.sizes != now.sizes) continue;
    // Files may move, so their names only tell apart kernels of one name.
    if (have_same_file(*this, figure, now)) return &figure;
    files.insert(figure.path.empty() ? figure.file : figure.path);
    found = &figure;
  }
  if (found == nullptr) refuse(*this, now.name, sizes, describe_sizes(now.sizes));
  if (files.size() > 1) refuse(*this, now.name, files, now.file);
  return found;
}

Verdict judge(const Figure& now, const Figure& then, double tolerance) {
  const double as_timed = now.median_ns / then.median_ns;
  std::optional<Verdict> mildest;
  for (const auto& [name, yardstick] : now.yardsticks) {
    const auto old = then.yardsticks.find(name);
    if (old == then.yardsticks.end() || (name == kCopyYardstick && now.bytes != then.bytes)) continue;
    const double noise = kStandardErrors * std::hypot(yardstick.uncertainty, old->second.uncertainty);
    const Verdict verdict = {then.median_ns, as_timed * old->second.ns / yardstick.ns, 1 + tolerance + noise};
    if (!mildest || verdict.slowdown / verdict.limit < mildest->slowdown / mildest->limit) mildest = verdict;
  }
  return mildest.value_or(Verdict{then.median_ns, as_timed, 1 + tolerance});
}

std::string describe_variant(const Conditions& conditions) {
  return fmt::format("the {} variant on {} thread{}", conditions.deterministic ? "deterministic" : "default",
                     conditions.threads, conditions.threads == 1 ? "" : "s");
}

std::string describe_sizes(const Sizes& sizes) {
  std::string text;
  for (const auto& [name, value] : sizes) text += fmt::format("{}{}={}", text.empty() ? "" : " ", name, value);
  return text.empty() ? "no sizes" : text;
}

}  // namespace lanewise::bench
