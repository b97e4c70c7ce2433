#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "ir/error.h"
#include "ir/scan.h"
#include "ir/suggest.h"
#include "ir/text/kernel_parser.h"
#include "ir/typing.h"

namespace lanewise::ir::text {
namespace {

template <class Enum, class Words>
std::optional<Enum> find_word(const Words& words, std::string_view word) {
  const auto* found = std::ranges::find(words, word);
  return found == words.end() ? std::nullopt : std::optional(static_cast<Enum>(found - words.begin()));
}

}  // namespace

KernelParser::KernelParser(Tokens& tokens, const Token& name, Location location)
    : tokens_(tokens), draft_(std::string(name.text)), kernel_location_(std::move(location)), blamed_(&name) {}

Kernel KernelParser::parse() {
  try {
    draft_.location() = kernel_location_;
    parameters();
    block(false);
    return draft_.finish(kernel_location_);
  } catch (const SourceError&) {
    throw;
  } catch (const Error& error) {
    tokens_.fail(*blamed_, error.what());
  }
}

void KernelParser::parameters() {
  // Sizes come first, since an extent may use one that stands later in the list.
  const std::size_t length = tokens_.expect("(").to_partner;
  for (std::size_t ahead = 0; ahead + 1 < length; ++ahead) {
    const Token& name = tokens_.peek(ahead + 1);
    if (!tokens_.at("size", ahead) || name.kind != TokenKind::Name) continue;
    define(name, {draft_.new_parameter(std::string(name.text), Type::I64, Role::Size)});
  }
  tokens_.list(")", [&] { parameter(); });
  in_parameters_ = false;
}

void KernelParser::parameter() {
  const auto kind = find_word<BufferKind>(kBufferKinds, tokens_.peek().text);
  if (kind && kind != BufferKind::Local && !tokens_.at(":", 1)) return buffer(*kind);
  blame(tokens_.peek());
  if (!tokens_.at(":", 1) && tokens_.skip("size")) {
    draft_.add_parameter({look_up(tokens_.expect_name()).variable});
    if (tokens_.at(":")) tokens_.fail(tokens_.peek(), "a size is always i64; write only 'size NAME'");
    return;
  }
  const Token& name = tokens_.expect_name();
  if (!tokens_.skip(":")) tokens_.fail(name, "a parameter is written 'size n', 'scale: f32' or 'in x: f32[n]'");
  const Expr variable = draft_.new_parameter(std::string(name.text), type(), Role::Scalar);
  if (tokens_.at("[")) tokens_.fail(name, "a buffer needs 'in', 'out' or 'inout' before its name");
  define(name, {variable});
  draft_.add_parameter({variable});
}

void KernelParser::buffer(BufferKind kind) {
  tokens_.take();
  const Token& name = tokens_.expect_name();
  if (!tokens_.skip_past_lines(":")) tokens_.fail_expecting("':' and a type, as in 'x: f32[n]'");
  const Type element = type();
  if (!tokens_.skip("[")) tokens_.fail_expecting("the extents of the buffer, as in f32[n]");
  Operands extents = operands("]");
  if (extents.empty() && of_rank_zero_) {
    of_rank_zero_->push_back(name.text);
    extents = Operands{std::int64_t{1}};
  }
  blame(name);
  define(name, {.buffer = draft_.add_buffer(std::string(name.text), element, kind, extents)});
}

Type KernelParser::type() {
  const std::optional<Type> found = type_named(tokens_.peek().text);
  if (!found) tokens_.fail_expecting("a type (bool, i8 to i64, u8 to u64, f8e4m3, f8e5m2, f16, bf16, f32 or f64)");
  tokens_.take();
  return *found;
}

std::optional<Operand> KernelParser::block(bool may_have_value) {
  tokens_.expect("{");
  const std::size_t outer_names = defined_.size();
  const Location outer_location = draft_.location();
  std::optional<Operand> value;
  for (tokens_.skip_separators(); !tokens_.skip("}");) {
    const Token& first = tokens_.peek();
    value = statement();
    const Token& next = tokens_.peek();
    const bool has_ended = next.kind == TokenKind::Separator || next.text == "}" ||
                           next.line > tokens_.previous().line || (!value && tokens_.previous().text == "}");
    if (!has_ended) tokens_.fail_expecting("the end of the statement");
    tokens_.skip_separators();
    if (value && !(may_have_value && tokens_.at("}"))) {
      tokens_.fail(first, "this value is not used; name it with 'NAME = ...', or store it");
    }
  }
  draft_.location() = outer_location;
  forget_since(outer_names);
  return value;
}

std::optional<Operand> KernelParser::statement() {
  const std::string label = tokens_.skip("@") ? tokens_.take_string() : "";
  const Token& first = tokens_.peek();
  draft_.location() = {first.line, label};
  blame(first);

  const bool is_word = first.kind == TokenKind::Name || first.kind == TokenKind::Keyword;
  const std::size_t past_subscripts = tokens_.peek(1).to_partner + 2;
  if (is_word && (tokens_.at("=", 1) || tokens_.at(",", 1) || tokens_.at("+=", 1))) {
    assignment();
  } else if (is_word && tokens_.at(":=", 1)) {
    update();
  } else if (first.text == "var" && tokens_.peek(1).kind == TokenKind::Name) {
    variable();
  } else if (first.text == "break" && (tokens_.at("if", 1) || !bindings_.contains(first.text))) {
    break_statement();
  } else if (is_word && tokens_.at("[", 1) && (tokens_.at("=", past_subscripts) || tokens_.at("+=", past_subscripts))) {
    store();
  } else if (first.text == "if") {
    return branch();
  } else if (first.text == "for") {
    loop();
  } else if (first.text == "local") {
    buffer(BufferKind::Local);
  } else if (first.text == "check") {
    check();
  } else if (first.text == "fold" && tokens_.peek(1).kind == TokenKind::Name) {
    fold();
  } else if (first.text == "release" && tokens_.peek(1).kind == TokenKind::Name) {
    tokens_.take();
    draft_.release(look_up_buffer(tokens_.expect_name()));
  } else if (first.text == "sort" && tokens_.peek(1).kind == TokenKind::Name) {
    sort();
  } else if (at_declaration()) {
    tokens_.fail(first, "a value needs no declaration; write only 'NAME = ...'");
  } else {
    return expression();
  }
  return std::nullopt;
}

/// As in `float t = 1`, `const float t = 1` or `t: f32 = 1`.
bool KernelParser::at_declaration() const {
  std::size_t words = 0;
  while (words < 3 && tokens_.peek(words).kind == TokenKind::Name) ++words;
  return words > 0 && tokens_.at(words == 1 ? ":" : "=", words);
}

std::optional<Operand> KernelParser::branch() {
  const Token& keyword = tokens_.expect("if");
  const Token& first = tokens_.peek();
  const Operand condition = expression();
  if (tokens_.at("=")) tokens_.fail_expecting("'{'");
  blame(first);
  draft_.begin_if(condition);
  const std::optional<Operand> then_value = block(true);
  std::optional<Operand> else_value;
  if (tokens_.skip_past_lines("else")) {
    draft_.begin_else(then_value);
    else_value = tokens_.at("if") ? branch() : block(true);
  } else if (then_value) {
    tokens_.fail(keyword, "an 'if' that ends in a value needs an 'else'");
  }
  blame(keyword);
  const Expr value = draft_.end_if(else_value);
  return value != nullptr ? std::optional<Operand>(made_at(keyword, value)) : std::nullopt;
}

void KernelParser::check() {
  tokens_.expect("check");
  const Token& first = tokens_.peek();
  const auto typed_expression = [&] {
    const Operand operand = expression();
    blame(first);
    return typed(draft_.context(), operand);
  };
  Check statement{.condition = typed_expression()};
  if (list_goes_on()) statement.subject = tokens_.take_string();
  while (list_goes_on()) {
    if (!tokens_.at("kind") && !tokens_.at("value") && !tokens_.at("limit"))
      tokens_.fail_expecting("kind, value or limit");
    const std::string_view field = tokens_.take().text;
    tokens_.expect("=");
    if (field != "kind") {
      (field == "value" ? statement.value : statement.limit) = typed_expression();
    } else if (const auto kind = find_word<CheckKind>(kCheckKinds, tokens_.peek().text)) {
      statement.kind = *kind;
      tokens_.take();
    } else {
      tokens_.fail_expecting("a kind of check");
    }
  }
  draft_.check(std::move(statement));
}

/// Takes a comma, and tells whether an item follows it. One that ends the list does no harm.
bool KernelParser::list_goes_on() {
  return tokens_.skip(",") && tokens_.peek().kind != TokenKind::Separator && !tokens_.at("{") && !tokens_.at("}") &&
         !tokens_.at("=") && !tokens_.at(":");
}

void KernelParser::store() {
  const Token& name = tokens_.expect_name();
  const Buffer* target = look_up_buffer(name);
  tokens_.expect("[");
  const Operands subscripts = operands("]");
  blame(name);
  const Held offset = hold(draft_.flat_offset(target, subscripts));
  const Token& symbol = tokens_.take();
  const Operand value = expression();
  blame(target->kind == BufferKind::In ? name : symbol);
  draft_.store(target, release(offset).expr(), value, symbol.text == "+=");
}

KernelParser::Names KernelParser::names() {
  Names result{&tokens_.expect_name()};
  while (list_goes_on()) result.push_back(&tokens_.expect_name());
  return result;
}

void KernelParser::assignment() {
  const Names targets = names();
  if (tokens_.at("+=")) {
    const auto found = bindings_.find(targets[0]->text);
    if (found != bindings_.end() && found->second.buffer != nullptr && found->second.buffer->is_variable)
      tokens_.fail(tokens_.peek(), fmt::format("to add to a 'var', write '{0} := {0} + ...'", targets[0]->text));
    tokens_.fail(tokens_.peek(), "'+=' adds to a buffer's element; to sum over a loop, write 'NAME = reduce_sum(...)'");
  }
  tokens_.expect("=");
  const Token& first = tokens_.peek();
  const bool is_call = tokens_.at("(", 1);
  if (const auto kind = reduction_named(first.text); kind && is_call) return reduction(targets, *kind);
  if (is_call && scan_named(first.text)) return scan(targets);
  if (is_call && first.text == "scan") return general_scan(targets);

  Operands values;
  if (is_call && tokens_.skip("frexp")) {
    tokens_.expect("(");
    const Operands arguments = operands(")");
    blame(first);
    for (const Op part : {Op::FrexpMantissa, Op::FrexpExponent}) {
      values.emplace_back(make_operation(draft_.context(), part, arguments));
    }
  } else {
    values.push_back(expression());
  }
  if (targets.size() != values.size()) {
    tokens_.fail(first, values.size() == 1 ? "this gives one value, for one name"
                                           : "'frexp' has two results; write 'm, e = frexp(x)'");
  }
  blame(first);
  for (std::size_t position = 0; position < values.size(); ++position) {
    define(*targets[position], {draft_.let(std::string(targets[position]->text), values[position])});
  }
}

}  // namespace lanewise::ir::text
