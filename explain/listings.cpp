#include "explain/listings.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "api/compile.h"
#include "api/kernel.h"
#include "explain/advice.h"
#include "explain/lines.h"
#include "explain/text.h"
#include "ir/parser.h"
#include "ir/printer.h"

namespace lanewise::explanation {
namespace {

/// The kernel's own lines, and the comments above it.
std::vector<Row> source_rows(std::string_view text, const ir::Kernel& kernel) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  const std::vector<std::string_view> lines = split_lines(text);
  int first = kernel.location.line;
  while (first > 1 && trimmed(lines[first - 2]).starts_with('#')) --first;
  const int last = ir::last_line_of(text, kernel.name);
  std::vector<Row> rows;
  for (int line = first; line <= last; ++line) rows.push_back({std::string(lines.at(line - 1)), line});
  return rows;
}

std::vector<Row> cpp_rows(const codegen::Generated& generated) {
  std::vector<Row> rows;
  for (const std::string_view line : split_lines(generated.cpp)) {
    rows.push_back({std::string(line), generated.report.origins.at(rows.size()), static_cast<int>(rows.size()) + 1});
  }
  return rows;
}

/// Whether a line is for the assembler or the debugger alone.
bool is_bookkeeping(std::string_view line) {
  constexpr auto kPrefixes = std::to_array<std::string_view>(
      {"#", "//", ".Ltmp", ".Lfunc_", ".file", ".intel_syntax", ".section", ".text", ".globl", ".weak", ".hidden",
       ".local", ".type", ".size", ".p2align", ".prefalign", ".cfi_", ".ident", ".addrsig"});
  return line.empty() || std::ranges::any_of(kPrefixes, [&](std::string_view each) { return line.starts_with(each); });
}

/// The operands in one column, and the comment close behind them.
std::string aligned(std::string_view line) {
  const std::string_view text = trimmed(line);
  const std::string_view word = text.substr(0, text.find_first_of(" \t"));
  std::string rest(trimmed(text.substr(word.size())));
  const auto are_spaces = [](char a, char b) { return a == ' ' && b == ' '; };
  if (!rest.starts_with('"')) rest.erase(std::unique(rest.begin(), rest.end(), are_spaces), rest.end());
  return fmt::format("{}{:<12} {}", line.starts_with('\t') ? "  " : "", word, rest);
}

/// The instructions, and after them the constants.
std::vector<Row> assembly_rows(std::string_view assembly, const std::vector<Row>& cpp) {
  std::vector<Row> code;
  std::vector<Row> data;
  std::vector<Row>* section = &code;
  Row origin;
  for (const std::string_view line : split_lines(assembly)) {
    const std::string_view text = trimmed(line);
    if (text.starts_with(".text") || text.starts_with(".section")) {
      section = text.find(".text") != std::string_view::npos ? &code : &data;
      if (text.find(".debug_") != std::string_view::npos) section = nullptr;
      origin = {};
    }
    if (text.starts_with(".Lfunc_begin")) origin = {};
    if (const std::optional<int> cpp_line = line_of_location(text)) {
      origin = *cpp_line > 0 && *cpp_line <= std::ssize(cpp) ? cpp[*cpp_line - 1] : Row{};
    } else if (section != nullptr && !is_bookkeeping(text)) {
      const bool is_instruction = section == &code && line.starts_with('\t');
      section->push_back(is_instruction ? origin : Row{});
      section->back().text = aligned(line);
    }
  }
  if (!data.empty()) code.emplace_back();
  code.insert(code.end(), data.begin(), data.end());
  return code;
}

void add_notes(Listings& listings, const codegen::Report& report, int kernel_line) {
  const auto add = [&](int line, Note note) {
    std::vector<Note>& notes = listings.notes[line > 0 ? line : kernel_line];
    const auto same = std::ranges::find_if(
        notes, [&](const Note& other) { return other.text == note.text && other.detail == note.detail; });
    if (same == notes.end()) {
      notes.push_back(std::move(note));
    } else {
      ++same->count;
    }
  };
  for (const codegen::Remark& remark : report.remarks) add(remark.line, {"pass", describe(remark)});
  for (const codegen::LoopReport& loop : report.loops) {
    add(loop.line, {loop.lanes > 1 ? "vector" : "scalar", describe(loop), loop.reason});
  }
  for (const codegen::LoopReport& loop : report.loops) {
    for (const codegen::AccessReport& access : loop.accesses) {
      const bool is_per_lane = access.kind == "gather" || access.kind == "scatter";
      add(access.line > 0 ? access.line : loop.line, {is_per_lane ? "per-lane" : "access", describe(access)});
    }
    for (const codegen::CheckReport& check : loop.checks) add(check.line, {"check", describe(check)});
  }
  for (const codegen::CheckReport& check : report.checks_outside_loops) add(check.line, {"check", describe(check)});
  for (const std::string& assumption : report.assumptions) add(kernel_line, {"assumption", "assumes " + assumption});
}

}  // namespace

Listings make_listings(const Kernel& kernel, const api::Recipe& recipe) {
  const Kernel::State& state = kernel.state();
  if (state.source == nullptr) {
    // A built kernel has no lines. Its printed IR is the same kernel, and has. But a fault in its schedule is to be
    // shown where the user wrote it.
    if (!state.ir.schedule.steps.empty()) api::generate(kernel, recipe);
    Listings listings = make_listings(parse(ir::print_with_schedule(state.ir), "printed IR").front(), recipe);
    listings.kernel_name = kernel.name();
    return listings;
  }
  const Profile profile = profile_with_advice(kernel, recipe);
  const codegen::Generated& generated = profile.generated;
  Listings listings{kernel.name(), state.source->file_name, source_rows(state.source->text, state.ir),
                    cpp_rows(generated)};
  listings.assembly = assembly_rows(profile.assembly, listings.cpp);
  listings.schedule = ir::print(generated.schedule, kernel.name());
  listings.hot_loops = profile.hot_loops;
  listings.advice = profile.advice;
  add_notes(listings, generated.report, state.ir.location.line);
  return listings;
}

}  // namespace lanewise::explanation
