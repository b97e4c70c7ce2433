#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ir/operand.h"
#include "ir/schedule.h"

namespace lanewise::ir::text {

/// A `Separator` is a `;`, or a line end outside `( )` and `[ ]`. A `Keyword` is a reserved word.
enum class TokenKind : std::uint8_t { Name, Keyword, Number, String, Symbol, Separator, End };

struct Token {
  std::string_view text;  ///< A part of the source.
  TokenKind kind = TokenKind::End;
  int line = 0;
  std::uint32_t to_partner = 0;  ///< From an opening bracket, how many tokens on its closing one is.
};

inline bool is_line_end(const Token& token) { return token.kind == TokenKind::Separator && token.text != ";"; }

/// The tokens of a file, and a position among them. Every error is a `SourceError`.
class Tokens {
 public:
  /// Within a `schedule` block, or with `is_schedule` throughout, a name may hold dots.
  Tokens(std::string_view source, std::string_view file_name, bool is_schedule = false);

  const Token& peek(std::size_t ahead = 0) const;
  const Token& previous() const { return before(peek()); }
  /// `token` is one of these. Before the first stands the `End`.
  const Token& before(const Token& token) const { return &token == tokens_.data() ? tokens_.back() : *(&token - 1); }
  bool at(std::string_view text, std::size_t ahead = 0) const { return peek(ahead).text == text; }
  const Token& take();
  /// Takes the next token and, if it opens a bracket, all up to its partner.
  void take_with_contents();
  /// Takes the next token if it is `text`.
  bool skip(std::string_view text);
  /// Takes `text` if it comes next but for line ends.
  bool skip_past_lines(std::string_view text);
  void skip_separators();
  const Token& expect(std::string_view text);
  const Token& expect_name();

  /// Calls `item` for each element of a list with commas, and takes the `closer`.
  template <class Item>
  void list(std::string_view closer, Item item) {
    while (!skip(closer)) {
      item();
      if (!skip(",") && !at(closer)) fail_expecting("',' or '" + std::string(closer) + "'");
    }
  }

  Literal number(const Token& token) const;
  std::string take_string();
  const std::vector<Token>& comments() const { return comments_; }

  StepOrigin origin_of(const Token& token) const;
  [[noreturn]] void fail(const Token& token, std::string cause) const;
  [[noreturn]] void fail_expecting(std::string_view wanted) const;

 private:
  void split();
  Token scan(std::string_view rest, int line) const;
  Token scan_symbol(std::string_view rest, int line) const;
  void match_bracket(std::vector<std::size_t>& open);

  std::string_view source_;
  std::string_view file_name_;
  std::vector<Token> tokens_;
  std::vector<Token> comments_;
  std::size_t next_ = 0;
  bool in_schedule_;
};

}  // namespace lanewise::ir::text
