#include "ir/error.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace lanewise::ir {
namespace {

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; }

/// The line, or its part near the column if it is long, and a caret below.
std::string excerpt(std::string_view line, int column) {
  constexpr std::size_t kReach = 100;
  const std::size_t caret = std::min(static_cast<std::size_t>(std::max(column, 1) - 1), line.size());
  std::size_t begin = caret > kReach ? caret - kReach : 0;
  std::size_t end = std::min(line.size(), caret + kReach);
  while (begin < caret && continues_character(line[begin])) ++begin;
  while (end > caret && end < line.size() && continues_character(line[end])) --end;

  std::string shown = begin > 0 ? "..." : "";
  std::string padding(shown.size(), ' ');
  for (std::size_t at = begin; at < end; ++at) {
    const char byte = line[at];
    const bool is_control = byte != '\t' && (static_cast<unsigned char>(byte) < ' ' || byte == '\x7F');
    shown += is_control ? '?' : byte;
    if (at < caret && !continues_character(byte)) padding += byte == '\t' ? '\t' : ' ';
  }
  return fmt::format("{}{}\n{}^", shown, end < line.size() ? "..." : "", padding);
}

}  // namespace

SourceError::SourceError(std::string file, int line, int column, std::string line_text, std::string cause)
    : Error(fmt::format("{}:{}:{}: error: {}\n{}", file, line, column, cause, excerpt(line_text, column))),
      file_(std::move(file)),
      line_(line),
      column_(column),
      line_text_(std::move(line_text)),
      cause_(std::move(cause)) {}

SourceError::SourceError(std::string_view kernel_name, const Location& location, std::string cause)
    : Error(fmt::format("{}: error: {}", describe_location(kernel_name, location), cause)),
      line_(location.line),
      label_(location.label),
      cause_(std::move(cause)) {}

std::string describe_location(std::string_view kernel_name, const Location& location) {
  if (!location.label.empty()) return fmt::format("kernel '{}', at {}", kernel_name, location.label);
  if (location.line > 0) return fmt::format("kernel '{}', line {}", kernel_name, location.line);
  return fmt::format("kernel '{}'", kernel_name);
}

}  // namespace lanewise::ir
