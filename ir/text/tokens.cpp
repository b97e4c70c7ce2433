#include "ir/text/tokens.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "ir/error.h"
#include "ir/limits.h"
#include "ir/suggest.h"
#include "ir/text/slips.h"
#include "ir/text/syntax.h"

namespace lanewise::ir::text {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::string_view kLineEnds = "\r\n";
constexpr std::string_view kOpeners = "([{";
constexpr std::string_view kClosers = ")]}";
constexpr std::string_view kPunctuation = "()[]{},;@";
constexpr std::string_view kSingleSymbols = "<>=+-*/%&|^~:";
constexpr auto kDoubleSymbols = std::to_array<std::string_view>({"//", "<<", ">>", "<=", ">=", "==", "!=", "+=", ":="});

/// By its byte-order mark, or by the zero byte of an ASCII character.
bool is_utf16(std::string_view source) {
  const std::string_view first = source.substr(0, 2);
  return first == "\xFF\xFE" || first == "\xFE\xFF" || (first.size() == 2 && std::ranges::count(first, '\0') == 1);
}

bool is_hexadecimal(std::string_view text) { return text.starts_with("0x") || text.starts_with("0X"); }

/// Everything that sticks to a number belongs to it, so that `1.0f` is refused as a whole.
std::size_t number_length(std::string_view text) {
  std::size_t length = 1;
  for (; length < text.size(); ++length) {
    const char c = text[length];
    const bool after_exponent = (text[length - 1] == 'e' || text[length - 1] == 'E') && !is_hexadecimal(text);
    if (!is_word_character(c) && c != '.' && !(after_exponent && (c == '+' || c == '-'))) break;
  }
  return length;
}

/// 0 if it is not closed on its line.
std::size_t string_length(std::string_view text) {
  bool escaped = false;
  for (std::size_t at = 1; at < text.size() && text[at] != '\n' && text[at] != '\r'; ++at) {
    if (text[at] == '"' && !escaped) return at + 1;
    escaped = text[at] == '\\' && !escaped;
  }
  return 0;
}

std::string describe(const Token& token) {
  if (token.kind == TokenKind::End) return "the end of the file";
  if (is_line_end(token)) return "the end of the line";
  return token.kind == TokenKind::String ? "a string" : quoted(token.text);
}

}  // namespace

Tokens::Tokens(std::string_view source, std::string_view file_name, bool is_schedule)
    : source_(source), file_name_(file_name), in_schedule_(is_schedule) {
  if (source_.starts_with(kByteOrderMark)) source_.remove_prefix(kByteOrderMark.size());
  const Token start{source_.substr(0, 0), TokenKind::End, 1};
  if (source.size() > kMaxSourceBytes) fail(start, fmt::format("the source is over {} MiB", kMaxSourceBytes >> 20U));
  if (is_utf16(source)) fail(start, "the file is UTF-16; save it as UTF-8");
  split();
}

void Tokens::split() {
  tokens_.reserve(source_.size() + 1);  // What stays unused is never touched.
  std::vector<std::size_t> open;
  int line = 1;
  int round_or_square = 0;
  for (std::string_view rest = source_; !rest.empty();) {
    const char first = rest[0];
    std::size_t length = 1;
    if (first == '#') {
      length = std::min(rest.find_first_of(kLineEnds), rest.size());
      comments_.push_back({rest.substr(0, length), TokenKind::String, line});
    } else if (first == '\n' || first == '\r') {
      length = rest.starts_with(kLineEnds) ? 2 : 1;
      const bool repeats = !tokens_.empty() && tokens_.back().kind == TokenKind::Separator;
      if (round_or_square == 0 && !repeats) tokens_.push_back({rest.substr(0, length), TokenKind::Separator, line});
      ++line;
    } else if (first != ' ' && first != '\t' && first != '\f') {
      length = tokens_.emplace_back(scan(rest, line)).text.size();
      if (open.empty() && tokens_.back().text == "kernel") in_schedule_ = false;
      if (open.empty() && tokens_.back().text == "schedule" && before(tokens_.back()).text != "kernel")
        in_schedule_ = true;
      match_bracket(open);
      round_or_square += int{first == '(' || first == '['} - int{first == ')' || first == ']'};
    }
    rest.remove_prefix(length);
  }
  if (!open.empty()) fail(tokens_[open.back()], quoted(tokens_[open.back()].text) + " is never closed");
  tokens_.push_back({source_.substr(source_.size()), TokenKind::End, line});
}

Token Tokens::scan(std::string_view rest, int line) const {
  const auto token = [&](TokenKind kind, std::size_t length) { return Token{rest.substr(0, length), kind, line}; };
  const char first = rest[0];
  if (is_digit(first) || (first == '.' && rest.size() > 1 && is_digit(rest[1]))) {
    return token(TokenKind::Number, number_length(rest));
  }
  if (is_word_character(first)) {
    const auto continues = [&](char c) { return is_word_character(c) || (in_schedule_ && c == '.'); };
    const auto length = static_cast<std::size_t>(std::ranges::find_if_not(rest, continues) - rest.begin());
    if (length > kMaxTextBytes)
      fail(token(TokenKind::Name, length), fmt::format("the name has more than {} bytes", kMaxTextBytes));
    return token(is_reserved(rest.substr(0, length)) ? TokenKind::Keyword : TokenKind::Name, length);
  }
  if (first != '"') return scan_symbol(rest, line);
  const std::size_t length = string_length(rest);
  if (length == 0) fail(token(TokenKind::String, 1), "the string is not closed on its line");
  return token(TokenKind::String, length);
}

Token Tokens::scan_symbol(std::string_view rest, int line) const {
  const Token pair{rest.substr(0, 2), TokenKind::Symbol, line};
  const Token single{rest.substr(0, 1), rest[0] == ';' ? TokenKind::Separator : TokenKind::Symbol, line};
  // Most symbols are these, and nothing longer starts with one.
  if (kPunctuation.find(rest[0]) != std::string_view::npos) return single;
  // Refused now, before the prose after it is taken for tokens.
  if (pair.text == "//" &&
      (tokens_.empty() || tokens_.back().kind == TokenKind::Separator || tokens_.back().text == "{")) {
    fail(pair, fmt::format("'//' divides; {}", kCommentAdvice));
  }
  const auto is_pair = [&](std::string_view symbol) { return symbol[0] == rest[0] && symbol == pair.text; };
  if (std::ranges::any_of(kDoubleSymbols, is_pair)) return pair;
  if (std::optional<std::string> complaint = foreign_symbol(rest)) fail(single, std::move(*complaint));
  if (kSingleSymbols.find(rest[0]) != std::string_view::npos) return single;
  const auto byte = static_cast<unsigned char>(rest[0]);
  if (byte > ' ' && byte < 0x7F) fail(single, "unexpected " + quoted(single.text));
  fail(single, fmt::format("unexpected byte 0x{:02X}; outside comments and strings, write ASCII only", byte));
}

void Tokens::match_bracket(std::vector<std::size_t>& open) {
  const Token& token = tokens_.back();
  if (token.kind != TokenKind::Symbol) return;
  if (kOpeners.find(token.text[0]) != std::string_view::npos) {
    if (open.size() > 2 * kMaxNesting) fail(token, fmt::format("brackets are nested more than {} deep", kMaxNesting));
    open.push_back(tokens_.size() - 1);
  } else if (const std::size_t shape = kClosers.find(token.text[0]); shape != std::string_view::npos) {
    if (open.empty()) fail(token, quoted(token.text) + " closes nothing");
    Token& opener = tokens_[open.back()];
    if (opener.text[0] != kOpeners[shape]) {
      fail(token,
           fmt::format("found '{}' while the '{}' on line {} is still open", token.text, opener.text, opener.line));
    }
    opener.to_partner = static_cast<std::uint32_t>(tokens_.size() - 1 - open.back());
    open.pop_back();
  }
}

const Token& Tokens::peek(std::size_t ahead) const { return tokens_[std::min(next_ + ahead, tokens_.size() - 1)]; }

const Token& Tokens::take() {
  const Token& token = peek();
  if (token.kind != TokenKind::End) ++next_;
  return token;
}

void Tokens::take_with_contents() {
  for (std::size_t inside = take().to_partner; inside > 0; --inside) take();
}

bool Tokens::skip(std::string_view text) {
  if (!at(text)) return false;
  ++next_;
  return true;
}

bool Tokens::skip_past_lines(std::string_view text) {
  if (is_line_end(peek()) && at(text, 1)) ++next_;
  return skip(text);
}

void Tokens::skip_separators() {
  while (peek().kind == TokenKind::Separator) ++next_;
}

const Token& Tokens::expect(std::string_view text) {
  if (!skip_past_lines(text)) fail_expecting(quoted(text));
  return previous();
}

const Token& Tokens::expect_name() {
  if (peek().kind == TokenKind::Keyword) fail(peek(), quoted(peek().text) + " is a reserved word; choose another name");
  if (peek().kind != TokenKind::Name) fail_expecting("a name");
  return take();
}

Literal Tokens::number(const Token& token) const {
  const bool hexadecimal = is_hexadecimal(token.text);
  const char* begin = token.text.data() + (hexadecimal ? 2 : 0);
  const char* end = token.text.data() + token.text.size();
  std::uint64_t magnitude = 0;
  const auto whole = std::from_chars(begin, end, magnitude, hexadecimal ? 16 : 10);
  if (whole.ptr == end && whole.ec == std::errc{}) return {true, static_cast<double>(magnitude), magnitude};

  double value = 0;
  const auto real = hexadecimal ? whole : std::from_chars(begin, end, value);
  if (real.ec == std::errc::result_out_of_range) fail(token, "no type can hold the literal " + quoted(token.text));
  if (real.ec == std::errc{} && real.ptr == end) return {.value = value};
  const std::string_view suffix(real.ptr, end);
  if (real.ec == std::errc{} && suffix.find_first_not_of("fFuUlL") == std::string_view::npos) {
    fail(token, "a literal takes its type from what is beside it, and has no suffix; write " +
                    quoted(token.text.substr(0, token.text.size() - suffix.size())));
  }
  fail(token, quoted(token.text) + " is not a number; write one like 12, 0x9E37, 1.5 or 1e-5");
}

std::string Tokens::take_string() {
  if (peek().kind != TokenKind::String) fail_expecting("a string in double quotes");
  const Token& token = take();
  std::string result;
  for (std::size_t at = 1; at + 1 < token.text.size(); ++at) {
    if (token.text[at] != '\\') {
      result += token.text[at];
      continue;
    }
    const std::string_view escape = token.text.substr(++at, 3);
    unsigned char byte = 0;
    if (const std::size_t known = std::string_view("\\\"nt").find(escape[0]); known != std::string_view::npos) {
      result += "\\\"\n\t"[known];
    } else if (escape[0] == 'x' && escape.size() == 3 &&
               std::from_chars(&escape[1], &escape[2] + 1, byte, 16).ptr > &escape[2]) {
      result += static_cast<char>(byte);
      at += 2;
    } else {
      fail({escape, TokenKind::String, token.line},
           R"(unknown escape; write \\, \", \n, \t, or \x and two hex digits)");
    }
  }
  if (result.size() > kMaxTextBytes) fail(token, fmt::format("the string has more than {} bytes", kMaxTextBytes));
  return result;
}

StepOrigin Tokens::origin_of(const Token& token) const {
  const auto offset = static_cast<std::size_t>(token.text.data() - source_.data());
  const std::size_t begin = source_.substr(0, offset).find_last_of(kLineEnds) + 1;
  const std::string_view line = source_.substr(begin, kMaxSourceBytes);
  return {std::string(file_name_), token.line, static_cast<int>(offset - begin + 1),
          std::string(line.substr(0, line.find_first_of(kLineEnds)))};
}

void Tokens::fail(const Token& token, std::string cause) const {
  StepOrigin origin = origin_of(token);
  throw SourceError(std::move(origin.file), origin.line, origin.column, std::move(origin.line_text), std::move(cause));
}

void Tokens::fail_expecting(std::string_view wanted) const {
  fail(peek(),
       fmt::format("expected {}, but found {}{}", wanted, describe(peek()), advise(wanted, previous(), peek())));
}

}  // namespace lanewise::ir::text
