#include "explain/lines.h"

#include <algorithm>
#include <charconv>

namespace lanewise::explanation {

std::vector<std::string_view> split_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    text.remove_prefix(lines.emplace_back(text.substr(0, text.find_first_of("\r\n"))).size());
    if (!text.empty()) text.remove_prefix(text.starts_with("\r\n") ? 2 : 1);
  }
  return lines;
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

std::optional<int> line_of_location(std::string_view text) {
  if (!text.starts_with(".loc\t")) return std::nullopt;
  for (int word = 0; word < 2; ++word) text = trimmed(text.substr(text.find_first_of(" \t") + 1));
  int line = 0;
  std::from_chars(text.begin(), text.end(), line);
  return line;
}

}  // namespace lanewise::explanation
