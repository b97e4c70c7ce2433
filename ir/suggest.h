#pragma once

#include <span>
#include <string>
#include <string_view>

namespace lanewise::ir {

/// "; did you mean 'x'?" with the candidate that `word` is most likely a slip for, or else nothing.
std::string suggest(std::string_view word, std::span<const std::string_view> candidates);

/// Such as "; write 'f32'" for a word of another language, or else nothing.
std::string suggest_translation(std::string_view word);

/// `text` in single quotes, cut short if it is long.
std::string quoted(std::string_view text);

}  // namespace lanewise::ir
