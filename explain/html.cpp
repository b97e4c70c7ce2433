// The markup of `explain --html`. All text enters it through `escaped`, and none enters its style or script.

#include "explain/html.h"

#include <fmt/core.h>

#include "explain/lines.h"
#include "explain/listings.h"
#include "explain/script.h"
#include "explain/style.h"
#include "explain/text.h"

namespace lanewise {
namespace {

constexpr std::string_view kPage = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title} · lanewise explain</title>
<style>{style}</style>
</head>
<body>
<header>
<h1>lanewise explain</h1>
<label>Kernel <select id="kernel">{choices}</select></label>
<span>for {target}</span>
<label class="far"><input id="overview" type="checkbox" checked> Overview</label>
<label><input id="remarks" type="checkbox" checked> Remarks</label>
<label>Theme <select id="theme"><option>auto</option><option>light</option><option>dark</option></select></label>
</header>
<main>
{kernels}</main>
<footer>
<span>Point at a line to see its counterparts; click to pin it.</span>
<span><kbd>↑</kbd><kbd>↓</kbd> line</span>
<span><kbd>←</kbd><kbd>→</kbd> pane</span>
<span><kbd>n</kbd><kbd>p</kbd> next, previous marked part</span>
<span><kbd>Esc</kbd> unpin</span>
</footer>
<script>{script}</script>
</body>
</html>
)";

std::string escaped(std::string_view text) {
  std::string html;
  for (const char byte : text) {
    if (std::string_view("<>&\"'").find(byte) != std::string_view::npos) {
      html += fmt::format("&#{};", static_cast<int>(byte));
    } else if (static_cast<unsigned char>(byte) < ' ' && byte != '\t') {
      html += "&#xFFFD;";
    } else {
      html += byte;
    }
  }
  return html;
}

std::string note_html(const explanation::Note& note) {
  return fmt::format(R"(<p class="note {}">{}{}{}</p>)", note.kind, escaped(note.text),
                     note.count > 1 ? fmt::format(" ×{}", note.count) : "",
                     note.detail.empty() ? "" : "<small>" + escaped(note.detail) + "</small>");
}

std::string rows_html(const std::vector<explanation::Row>& rows,
                      const std::map<int, std::vector<explanation::Note>>& notes = {}) {
  std::string html;
  for (const explanation::Row& row : rows) {
    html += "<div";
    if (row.source_line != 0) html += fmt::format(R"( data-source="{}")", row.source_line);
    if (row.cpp_line != 0) html += fmt::format(R"( data-cpp="{}")", row.cpp_line);
    html += "><code>" + escaped(row.text) + "</code>";
    if (const auto found = notes.find(row.source_line); found != notes.end()) {
      for (const explanation::Note& note : found->second) html += note_html(note);
    }
    html += "</div>\n";
  }
  return html;
}

std::string pane_html(std::string_view language, std::string_view title, std::string_view rows) {
  return fmt::format(R"(<section class="{0}"><h2><span>{1}</span><output></output></h2>)"
                     R"(<div class="scroller" tabindex="0" role="listbox" aria-label="{1}"><div class="rows">)"
                     "\n{2}</div></div></section>\n",
                     language, escaped(title), rows);
}

std::string line_prefix(int line) { return line > 0 ? fmt::format("line {}: ", line) : ""; }

std::string hot_loops_html(const explanation::Listings& listings) {
  if (listings.hot_loops.empty()) return "<p>No loop was analyzed.</p>";
  std::string html;
  for (const explanation::Advice& advice : listings.advice)
    html += R"(<p class="advice">)" + escaped(line_prefix(advice.line) + describe(advice)) + "</p>";
  for (const explanation::HotLoop& loop : listings.hot_loops) {
    html += fmt::format(
        R"(<button data-cpp="{}" data-label="{}"><meter value="{:.2f}"></meter> {}<small>{}</small></button>)",
        loop.frequency.cpp_line, escaped(loop.code.label), loop.share, escaped(line_prefix(loop.line) + describe(loop)),
        escaped(describe_limits(loop)));
  }
  const std::string otherwise =
      listings.advice.empty() ? fmt::format(" What would help: {}.", explanation::kNoAdvice) : "";
  return html + "<p><small>" + escaped("Estimated " + describe_model(listings.hot_loops) + "." + otherwise) +
         "</small></p>";
}

std::string lines_html(std::string_view text) {
  std::string html;
  for (const std::string_view line : explanation::split_lines(text)) html += "<code>" + escaped(line) + "</code>";
  return html;
}

std::string card_html(std::string_view name, std::string_view title, std::string_view content) {
  return fmt::format(R"(<aside class="{}"><h2>{}</h2><div tabindex="0">{}</div></aside>)"
                     "\n",
                     name, title, content);
}

std::string kernel_html(const explanation::Listings& listings, const explanation::Measurement& measurement) {
  const std::string cards =
      card_html("hot", "Hot loops, and what would help", hot_loops_html(listings)) +
      card_html("roofline", "Roofline", "<p>" + escaped(measurement.summary) + "</p>" + measurement.roofline_svg) +
      card_html("schedule", "Schedule", lines_html(listings.schedule));
  return fmt::format("<article aria-label=\"{}\">\n{}{}{}{}</article>\n", escaped(listings.kernel_name), cards,
                     pane_html("source", listings.source_name, rows_html(listings.source, listings.notes)),
                     pane_html("cpp", "C++", rows_html(listings.cpp)),
                     pane_html("assembly", "Assembly", rows_html(listings.assembly)));
}

}  // namespace

std::string explain_html(std::span<const Kernel> kernels, const Options& options) {
  const std::vector<explanation::Measurement> none(
      kernels.size(),
      {"Not timed. The command 'lanewise explain --html' times the kernel, and draws its roofline here."});
  return explanation::page_of(kernels, options, none);
}

std::string explanation::page_of(std::span<const Kernel> kernels, const Options& options,
                                 std::span<const Measurement> measurements) {
  const api::Recipe recipe = api::resolve(options);
  std::string choices;
  std::string articles;
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    choices += "<option>" + escaped(kernels[i].name()) + "</option>";
    articles += kernel_html(make_listings(kernels[i], recipe), measurements[i]);
  }
  const std::string title =
      kernels.size() == 1 ? escaped(kernels[0].name()) : fmt::format("{} kernels", kernels.size());
  return fmt::format(kPage, fmt::arg("title", title), fmt::arg("style", explanation::kStyle),
                     fmt::arg("choices", choices), fmt::arg("target", jit::name(recipe.machine.isa)),
                     fmt::arg("kernels", articles), fmt::arg("script", explanation::kScript));
}

}  // namespace lanewise
