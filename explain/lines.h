#pragma once

// Reading source text and assembly, line by line.

#include <optional>
#include <string_view>
#include <vector>

namespace lanewise::explanation {

/// Lines end as they do for the parser.
std::vector<std::string_view> split_lines(std::string_view text);

std::string_view trimmed(std::string_view text);

inline bool has(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

/// The line in the directive `.loc FILE LINE ...`, if `text` is one.
std::optional<int> line_of_location(std::string_view text);

}  // namespace lanewise::explanation
