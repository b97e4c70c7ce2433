#include "bench/driver/plot.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "bench/driver/json.h"

namespace lanewise::bench {
namespace {

constexpr double kWidth = 900;
constexpr double kMargin = 20;
constexpr double kLine = 18;
/// About the widest that a letter of the font is on average.
constexpr double kLetter = 7;
constexpr const char* kCopyStroke = R"(stroke="#555" stroke-width="1.5" stroke-dasharray="4 2")";
constexpr const char* kGridStroke = R"(stroke="#ddd")";
/// Okabe and Ito's colours, which those who are colour-blind can tell apart.
constexpr std::array kColours = {"#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442"};

using Results = std::vector<const Result*>;

std::string escaped(const std::string& text) {
  std::string safe;
  for (const char letter : as_utf8(text)) {
    if (letter == '<' || letter == '>' || letter == '&') {
      safe += fmt::format("&#{};", static_cast<int>(letter));
    } else {
      safe += static_cast<unsigned char>(letter) < ' ' ? '?' : letter;
    }
  }
  return safe;
}

double copy_gb_per_second(const Result& result) { return result.gb_per_second() * result.over_copy.value; }

/// The lowest and the highest GB/s among `results` and their copies, for an axis: so never 0.
std::ranges::minmax_result<double> range_of(const Results& results) {
  std::vector<double> speeds;
  for (const Result* result : results) {
    for (const double speed : {result->gb_per_second(), copy_gb_per_second(*result)}) {
      if (speed > 0) speeds.push_back(speed);
    }
  }
  return std::ranges::minmax(speeds.empty() ? std::vector{1.0} : speeds);
}

/// Values such as 1, 3, 10 and 30 that span the range of `results`.
std::vector<double> logarithmic_ticks(const Results& results) {
  const auto [lowest, highest] = range_of(results);
  std::vector<double> ticks = {std::pow(10, std::floor(std::log10(lowest)))};
  while (ticks.back() <= highest) ticks.push_back(ticks.back() * (ticks.size() % 2 == 1 ? 3 : 10.0 / 3));
  return ticks;
}

/// Round values from 0 that span the range of `results`.
std::vector<double> linear_ticks(const Results& results) {
  const double highest = range_of(results).max;
  double step = std::pow(10, std::floor(std::log10(highest / 6)));
  for (const double factor : {2.0, 2.5, 2.0}) step *= highest / step > 6 ? factor : 1;
  std::vector<double> ticks = {0};
  while (ticks.back() < highest) ticks.push_back(step * static_cast<double>(ticks.size()));
  return ticks;
}

/// A logarithmic axis over whole powers of ten, from the coordinate `from` to `to`.
struct Decades {
  Decades(const std::vector<double>& values, double start, double end)
      : first(static_cast<int>(std::floor(std::log10(std::ranges::min(values) / 1.5)))),
        last(static_cast<int>(std::ceil(std::log10(std::ranges::max(values) * 1.1)))),
        from(start),
        to(end) {}

  double operator()(double value) const { return std::lerp(from, to, (std::log10(value) - first) / (last - first)); }

  int first;
  int last;
  double from;
  double to;
};

/// A result and its roofs, in GFLOP/s and GB/s.
struct RoofPoint {
  const Result* result;
  std::string label;
  double intensity;  ///< Operations per byte.
  double gflops;
  double peak;
  double bandwidth;

  double ridge() const { return peak / bandwidth; }
};

std::vector<RoofPoint> roof_points(const std::vector<Result>& results) {
  std::vector<RoofPoint> points;
  for (const Result& result : results) {
    const auto bytes = static_cast<double>(result.figure.bytes);
    if (!result.roofline || result.roofline->flops <= 0 || bytes == 0) continue;
    const Roofline& roofs = *result.roofline;
    points.push_back(
        {&result,
         fmt::format("{}: {:.0f}% of the {} limit", result.figure.name, 100 * result.share_of(roofs), roofs.bound()),
         roofs.flops / bytes, result.gflops_of(roofs), roofs.flops / roofs.compute_ns, bytes / roofs.memory_ns});
  }
  return points;
}

/// Grows downwards, a part at a time.
class Picture {
 public:
  explicit Picture(const std::vector<Result>& results) {
    for (const Result& result : results) {
      if (std::ranges::count(variants_, result.variant) == 0) variants_.push_back(result.variant);
    }
  }

  void add_heading(const std::string& title) {
    add_title(title);
    add_legend();
  }

  /// Each result has roofs of its own, since the bandwidth depends on its footprint and the peak on its types.
  void add_roofline(const std::vector<RoofPoint>& points) {
    constexpr std::size_t kMostLabels = 12;
    add_title("Roofline: GFLOP/s under the limits of memory (sloped) and arithmetic (flat)");
    std::vector<double> intensities;
    std::vector<double> speeds;
    for (const RoofPoint& point : points) {
      intensities.insert(intensities.end(), {point.intensity, point.ridge()});
      speeds.insert(speeds.end(), {point.gflops, point.peak});
    }
    const double bottom = top_ + 260;
    const Decades x(intensities, kMargin + 50, kWidth - 2 * kMargin);
    const Decades y(speeds, bottom, top_);
    for (int power = x.first; power <= x.last; ++power) {
      const double tick = std::pow(10, power);
      line(x(tick), top_, x(tick), bottom, kGridStroke);
      text(x(tick), bottom + 16, "middle", fmt::format("{:g}", tick));
    }
    for (int power = y.first; power <= y.last; ++power) {
      const double tick = std::pow(10, power);
      line(x.from, y(tick), x.to, y(tick), kGridStroke);
      text(x.from - 6, y(tick) + 4, "end", fmt::format("{:g}", tick));
    }
    for (const RoofPoint& point : points) {
      const char* colour = colour_of(point.result->variant);
      const double start = std::max(std::pow(10, x.first), std::pow(10, y.first) / point.bandwidth);
      path(fmt::format("{:.1f},{:.1f} {:.1f},{:.1f} {:.1f},{:.1f}", x(start), y(start * point.bandwidth),
                       x(point.ridge()), y(point.peak), x.to, y(point.peak)),
           fmt::format(R"(stroke="{}" stroke-width="1.5" stroke-opacity="0.5")", colour));
      const double limit = std::min(point.peak, point.intensity * point.bandwidth);
      line(x(point.intensity), y(point.gflops), x(point.intensity), y(limit), kCopyStroke);
      dot(x(point.intensity), y(point.gflops), colour, point.label);
      if (points.size() > kMostLabels) continue;
      const bool is_left = x(point.intensity) < kWidth / 2;
      text(x(point.intensity) + (is_left ? 8 : -8), y(point.gflops) + 16, is_left ? "start" : "end", point.label);
    }
    text(kWidth / 2, bottom + 34, "middle", "operations per byte");
    top_ = bottom + 3 * kLine;
  }

  void add_bars(const Results& results) {
    std::size_t letters = 0;
    for (const Result* result : results) letters = std::max(letters, result->figure.name.size());
    const double left = kMargin + std::min(kLetter * static_cast<double>(letters), kWidth / 2) + 8;
    const std::vector<double> ticks = linear_ticks(results);
    const auto x_of = [&](double speed) { return std::lerp(left, kWidth - 100, speed / ticks.back()); };
    const auto groups = std::ranges::count_if(results, [](const Result* result) { return !result->over_first; });
    const double bottom = top_ + kLine * (static_cast<double>(results.size()) + static_cast<double>(groups + 1) / 2);
    for (const double tick : ticks) {
      line(x_of(tick), top_, x_of(tick), bottom, kGridStroke);
      text(x_of(tick), bottom + 14, "middle", fmt::format("{:g}", tick));
    }
    for (const Result* result : results) {
      if (!result->over_first) {
        top_ += kLine / 2;
        text(left - 8, top_ + 12, "end", result->figure.name);
      }
      box(left, top_ + 1, x_of(result->gb_per_second()) - left, colour_of(result->variant));
      const double copy = x_of(copy_gb_per_second(*result));
      line(copy, top_, copy, top_ + kLine, kCopyStroke);
      text(kWidth - kMargin, top_ + 12, "end", format_time(result->timing.median_ns));
      top_ += kLine;
    }
    top_ = bottom + 2 * kLine;
  }

  /// Of one kernel, with both axes logarithmic, since a copy may be a hundred times as fast.
  void add_lines(Results results, const std::string& swept) {
    const auto size_of = [&](const Result* result) { return result->figure.sizes.at(swept); };
    add_title(results[0]->figure.name);
    std::ranges::sort(results, {}, size_of);
    const auto scaled = [&](const Result* result) { return std::log2(std::max<double>(size_of(result), 0.5)); };
    const double low = scaled(results.front());
    const double span = scaled(results.back()) - low;
    const auto x_of = [&](const Result* result) {
      return std::lerp(kMargin + 70, kWidth - 60, span > 0 ? (scaled(result) - low) / span : 0.5);
    };
    const std::vector<double> ticks = logarithmic_ticks(results);
    const double bottom = top_ + 220;
    const auto y_of = [&](double speed) {
      return std::lerp(bottom, top_,
                       std::log(std::max(speed / ticks.front(), 1.0)) / std::log(ticks.back() / ticks.front()));
    };
    for (const double tick : ticks) {
      line(kMargin + 40, y_of(tick), kWidth - kMargin, y_of(tick), kGridStroke);
      text(kMargin + 34, y_of(tick) + 4, "end", fmt::format("{:g}", tick));
    }

    std::map<std::string, std::string> points;
    std::string copy_points;
    double free_from = 0;
    for (const Result* result : results) {
      const double x = x_of(result);
      points[result->variant] += fmt::format("{:.1f},{:.1f} ", x, y_of(result->gb_per_second()));
      dot(x, y_of(result->gb_per_second()), colour_of(result->variant), format_time(result->timing.median_ns));
      if (!result->over_first) copy_points += fmt::format("{:.1f},{:.1f} ", x, y_of(copy_gb_per_second(*result)));
      const std::string label = std::to_string(size_of(result));
      const double half = kLetter * static_cast<double>(label.size() + 1) / 2;
      if (x - half < free_from) continue;
      text(x, bottom + 16, "middle", label);
      free_from = x + half;
    }
    path(copy_points, kCopyStroke);
    for (const auto& [variant, own] : points)
      path(own, fmt::format(R"(stroke="{}" stroke-width="2")", colour_of(variant)));
    text(kWidth / 2, bottom + 34, "middle", swept);
    top_ = bottom + 3 * kLine;
  }

  std::string finish() const {
    return fmt::format(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0}\" height=\"{1}\" viewBox=\"0 0 {0} {1}\" "
        "font-family=\"sans-serif\" font-size=\"12\">\n<rect width=\"{0}\" height=\"{1}\" "
        "fill=\"white\"/>\n{2}</svg>\n",
        kWidth, std::ceil(top_), body_);
  }

 private:
  void add_title(const std::string& title) {
    body_ += fmt::format("<text x=\"{}\" y=\"{}\" font-size=\"14\" font-weight=\"bold\">{}</text>\n", kMargin,
                         top_ + 10, escaped(title));
    top_ += 1.5 * kLine;
  }

  void add_legend() {
    line(kMargin, top_ + 7, kMargin + 16, top_ + 7, kCopyStroke);
    const std::string copy = "plain copy, one thread";
    text(kMargin + 22, top_ + 11, "start", copy);
    const auto width_of = [](const std::string& label) { return 40 + kLetter * static_cast<double>(label.size()); };
    double x = kMargin + width_of(copy);
    for (const std::string& variant : variants_) {
      if (x + width_of(variant) > kWidth) {
        x = kMargin;
        top_ += kLine;
      }
      box(x, top_, 16, colour_of(variant));
      text(x + 22, top_ + 11, "start", variant);
      x += width_of(variant);
    }
    top_ += 2 * kLine;
  }

  const char* colour_of(const std::string& variant) const {
    return kColours[(std::ranges::find(variants_, variant) - variants_.begin()) % kColours.size()];
  }

  void text(double x, double y, const char* anchor, const std::string& words) {
    body_ +=
        fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" text-anchor=\"{}\">{}</text>\n", x, y, anchor, escaped(words));
  }

  void dot(double x, double y, const char* colour, const std::string& tip) {
    body_ += fmt::format("<circle cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"3.5\" fill=\"{}\"><title>{}</title></circle>\n", x, y,
                         colour, escaped(tip));
  }

  void box(double x, double y, double width, const char* colour) {
    body_ += fmt::format("<rect x=\"{:.1f}\" y=\"{:.1f}\" width=\"{:.1f}\" height=\"15\" fill=\"{}\"/>\n", x, y, width,
                         colour);
  }

  void line(double x1, double y1, double x2, double y2, std::string_view stroke) {
    path(fmt::format("{:.1f},{:.1f} {:.1f},{:.1f}", x1, y1, x2, y2), stroke);
  }

  void path(const std::string& points, std::string_view stroke) {
    body_ += fmt::format("<polyline points=\"{}\" fill=\"none\" {}/>\n", points, stroke);
  }

  std::vector<std::string> variants_;
  std::string body_;
  double top_ = kMargin;
};

}  // namespace

std::string to_svg(const std::vector<Result>& results, const std::optional<std::string>& swept) {
  std::vector<Results> panels;
  Results bars;
  std::map<std::pair<std::string, std::string>, std::size_t> panel_of;
  const Result* first = nullptr;
  for (const Result& result : results) {
    if (!result.over_first) first = &result;
    if (!swept || !first->figure.sizes.contains(*swept)) {
      bars.push_back(&result);
      continue;
    }
    const auto [panel, is_new] = panel_of.try_emplace({first->figure.file, first->figure.name}, panels.size());
    if (is_new) panels.emplace_back();
    if (result.figure.sizes.contains(*swept)) panels[panel->second].push_back(&result);
  }
  Picture picture(results);
  picture.add_heading("GB/s, higher is faster" + (results.empty() ? "" : ": " + results[0].figure.conditions.cpu));
  for (const Results& panel : panels) picture.add_lines(panel, *swept);
  if (!bars.empty()) picture.add_bars(bars);
  if (const std::vector<RoofPoint> points = roof_points(results); !points.empty()) picture.add_roofline(points);
  return picture.finish();
}

std::string roofline_to_svg(const std::vector<Result>& results) {
  const std::vector<RoofPoint> points = roof_points(results);
  if (points.empty()) return "";
  Picture picture(results);
  picture.add_roofline(points);
  return picture.finish();
}

}  // namespace lanewise::bench
