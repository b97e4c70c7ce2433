#include "bench/driver/table.h"

#include <fmt/format.h>

#include <algorithm>

#include "bench/driver/baseline.h"

namespace lanewise::bench {
namespace {

/// Such as "1.25 G".
std::string format_count(double count) {
  for (const char* prefix : {"", " k", " M"}) {
    if (count < 999.5) return fmt::format("{:.3g}{}", count, prefix);
    count /= 1000;
  }
  return fmt::format("{:.3g} G", count);
}

/// Empty for a kernel without that size.
std::string size_in(const Result& result, const std::string& name) {
  const auto size = result.figure.sizes.find(name);
  return size == result.figure.sizes.end() ? "" : std::to_string(size->second);
}

std::string describe(const std::optional<Ratio>& ratio) {
  return ratio ? fmt::format("{:.2f}x ±{:4.1f}%", ratio->value, 100 * ratio->uncertainty) : "";
}

std::string describe(const std::optional<Verdict>& verdict) {
  if (!verdict) return "none";
  return fmt::format("{:.2f}x {}", verdict->slowdown, verdict->regressed() ? "REGRESSED" : "ok");
}

/// The heading's words or a row's, in the columns that `table` has.
struct Cells {
  std::string kernel, size, variant, median, spread, bandwidth, rate, over_copy, arithmetic, limit, over_first,
      baseline, compile;
};

std::string line_of(const Table& table, const Cells& cells) {
  const auto left = [](const std::string& text, std::size_t width, const std::vector<std::string>& others) {
    for (const std::string& other : others) width = std::max(width, other.size());
    return fmt::format("{:<{}}  ", text, width);
  };
  const bool compares = table.variants.size() > 1;
  std::string line = left(cells.kernel, 6, table.kernels);
  if (table.swept) line += fmt::format("{:>{}}  ", cells.size, std::max<std::size_t>(9, table.swept->size()));
  if (compares) line += left(cells.variant, 7, table.variants);
  line += fmt::format("{:>8}  {:>6}  {:>6}  {:>10}  {:>9}  ", cells.median, cells.spread, cells.bandwidth, cells.rate,
                      cells.over_copy);
  line += fmt::format("{:>7}  {:>15}  ", cells.arithmetic, cells.limit);
  if (compares) line += fmt::format("{:>14}  ", cells.over_first);
  if (table.with_baseline) line += fmt::format("{:<16}  ", cells.baseline);
  return line + cells.compile + "\n";
}

std::string csv_text(std::string_view text) {
  const std::size_t first = text.find_first_not_of(' ');
  const bool is_formula =
      first != std::string_view::npos && std::string_view("=+-@\t\r\n").find(text[first]) != std::string_view::npos;
  std::string field = is_formula ? "\"'" : "\"";
  for (const char letter : text) field.append(letter == '"' ? 2 : 1, letter);
  return field + '"';
}

std::string csv_line(const Result& result, const std::optional<std::string>& swept) {
  const auto& [name, file, conditions, sizes, bytes, median_ns, yardsticks, path] = result.figure;
  const auto& verdict = result.verdict;
  const auto& ratio = result.over_first;
  const auto& roofs = result.roofline;
  return fmt::format("{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{}\n", csv_text(name), csv_text(file),
                     csv_text(result.variant), conditions.deterministic, conditions.threads,
                     csv_text(sizes.empty() ? "" : describe_sizes(sizes)), swept ? size_in(result, *swept) : "", bytes,
                     result.elements, median_ns, result.timing.min_ns, result.timing.spread, result.timing.samples,
                     result.gb_per_second(), result.elements_per_second(), result.over_copy.value,
                     ratio ? fmt::format("{},{}", ratio->value, ratio->uncertainty) : ",", result.compile_ms,
                     result.cached, verdict ? fmt::format("{},{}", verdict->slowdown, verdict->regressed()) : ",",
                     roofs ? fmt::format("{:.0f},{},{}", roofs->flops, roofs->bound(), result.share_of(*roofs)) : ",,");
}

}  // namespace

std::string Table::heading() const {
  return line_of(*this, {"kernel", swept.value_or(""), "variant", "median", "spread", "GB/s", "elements/s", "over copy",
                         "GFLOP/s", "share of limit", "over first", "over baseline", "compile"});
}

std::string Table::row(const Result& result) const {
  const auto& roofs = result.roofline;
  const std::string arithmetic = roofs ? fmt::format("{:.1f}", result.gflops_of(*roofs)) : "";
  const std::string limit =
      roofs ? fmt::format("{:.0f}% of {:<7}", 100 * result.share_of(*roofs), roofs->bound()) : "unknown";
  const std::string line = line_of(
      *this, {title(result.figure.file, result.figure.name), swept ? size_in(result, *swept) : "", result.variant,
              format_time(result.timing.median_ns), fmt::format("{:.1f}%", 100 * result.timing.spread),
              fmt::format("{:.1f}", result.gb_per_second()), format_count(result.elements_per_second()),
              fmt::format("{:.2f}x", result.over_copy.value), arithmetic, limit, describe(result.over_first),
              describe(result.verdict), format_time(result.compile_ms * 1e6) + (result.cached ? " (cached)" : "")});
  return result.difference ? fmt::format("{}  its output differs from the first's: {}\n", line, *result.difference)
                           : line;
}

std::string Table::footing(const std::vector<Result>& results) const {
  std::string text;
  for (const std::string& variant : variants) {
    std::vector<double> ratios;
    for (const Result& result : results) {
      if (result.variant == variant && result.over_first) ratios.push_back(result.over_first->value);
    }
    if (ratios.size() < 2) continue;
    text += fmt::format("{} takes {:.3f}x the time of {}, as the geometric mean of {}\n", variant,
                        geometric_mean(ratios), variants[0], ratios.size());
  }
  return text.empty() ? text : "\n" + text;
}

std::string to_csv(const std::vector<Result>& results, const std::optional<std::string>& swept) {
  std::string text =
      "name,file,variant,deterministic,threads,sizes,swept,bytes,elements,median_ns,min_ns,spread,samples,"
      "gb_per_second,elements_per_second,over_copy,over_first,uncertainty,compile_ms,cached,slowdown,regressed,"
      "flops,bound,share_of_limit\n";
  for (const Result& result : results) text += csv_line(result, swept);
  return text;
}

}  // namespace lanewise::bench
