// Sorts and searches.

#include <fmt/core.h>

#include "ir/suggest.h"
#include "ir/text/kernel_parser.h"

namespace lanewise::ir::text {

/// As in `sort keys, positions count n descending keep 4`.
void KernelParser::sort() {
  const Token& word = tokens_.take();
  std::vector<const Buffer*> buffers;
  do {
    const Token& name = tokens_.expect_name();
    const Buffer* buffer = buffers.emplace_back(look_up(name).buffer);
    if (buffer == nullptr) tokens_.fail(name, quoted(name.text) + " is not a buffer, so it cannot be sorted");
    if (tokens_.at("[")) tokens_.fail(name, "a sort takes whole buffers; copy a row to a 'local', and sort that");
  } while (tokens_.skip(","));

  // Inside brackets no token ends a line, and the next statement may start with one of these words.
  const auto clause = [&](std::string_view text) {
    return tokens_.peek().line == tokens_.previous().line && tokens_.skip(text);
  };
  std::optional<Held> held;
  if (clause("count")) held = hold(expression());
  const bool descending = clause("descending");
  const std::optional<Operand> keep = clause("keep") ? std::optional(expression()) : std::nullopt;
  if (tokens_.peek().kind == TokenKind::Name && tokens_.peek().line == tokens_.previous().line)
    tokens_.fail(tokens_.peek(), "a sort's clauses are 'count N', 'descending' and 'keep K', in that order");
  blame(word);
  draft_.sort(buffers, held ? std::optional(release(*held)) : std::nullopt, descending, keep);
}

Operand KernelParser::search(const Token& function, bool right) {
  const std::string usage =
      fmt::format("write '{0}(buffer, value)' or '{0}(buffer, first, count, value)'", function.text);
  if (tokens_.peek().kind != TokenKind::Name || !tokens_.at(",", 1)) tokens_.fail(function, usage);
  const Token& name = tokens_.take();
  const Buffer* buffer = look_up(name).buffer;
  if (buffer == nullptr) tokens_.fail(name, quoted(name.text) + " is not a buffer, so it cannot be searched");
  tokens_.take();
  const Operands arguments = operands(")");
  blame(function);
  if (arguments.size() == 1) return draft_.search(buffer, 0, std::nullopt, arguments[0], right);
  if (arguments.size() != 3) tokens_.fail(function, usage);
  return draft_.search(buffer, arguments[0], arguments[1], arguments[2], right);
}

}  // namespace lanewise::ir::text
