#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "ir/text/tokens.h"

// What to tell someone who writes as in C or Python, or pastes from a web page. ir/suggest.h does the same for words.

namespace lanewise::ir::text {

constexpr std::string_view kLoopAdvice = "a loop is written 'for i < n' or 'for low <= i < high'";
constexpr std::string_view kCommentAdvice = "a comment starts with '#'";

/// The complaint, if `text` starts with a symbol that only other languages have.
std::optional<std::string> foreign_symbol(std::string_view text);

/// "; write ..." if `found` after `previous`, where `wanted` should stand, is a known slip; or else nothing.
std::string advise(std::string_view wanted, const Token& previous, const Token& found);

}  // namespace lanewise::ir::text
