// The builder writes text, so the parser holds all the rules.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include <lanewise/program.hpp>
#include "api/enumerations.h"
#include "api/errors.h"
#include "api/kernel.h"
#include "ir/printer.h"
#include "ir/text/tokens.h"

namespace lanewise {
namespace {

using ir::text::TokenKind;

std::string checked_name(const std::string& name) {
  api::with_public_errors([&] {
    ir::text::Tokens tokens(name, "<name>");
    if (tokens.expect_name().text != name) tokens.fail_expecting("only a name");
  });
  return name;
}

/// Refuses text that would reach beyond its place in a statement.
std::string checked_expression(const std::string& text) {
  api::with_public_errors([&] {
    ir::text::Tokens tokens(text, "<expression>");
    if (!tokens.comments().empty()) tokens.fail(tokens.comments().front(), "an expression holds no comment");
    if (tokens.peek().kind == TokenKind::End) tokens.fail_expecting("an expression");
    while (tokens.peek().kind != TokenKind::End) {
      if (tokens.at(",") || tokens.peek().kind == TokenKind::Separator) tokens.fail_expecting("only one expression");
      tokens.take_with_contents();
    }
  });
  return text;
}

std::string listed(const ProgramBuilder::Expressions& expressions) {
  std::ranges::for_each(expressions, checked_expression);
  return fmt::format("{}", fmt::join(expressions, ", "));
}

std::string declared(std::string_view kind, const std::string& name, Type type, const std::string& extents) {
  return fmt::format("{} {}: {}[{}]", kind, checked_name(name), name_of(type), extents);
}

std::string string_of(std::string_view bytes) {
  std::string text = "\"";
  for (const unsigned char byte : bytes) {
    const bool is_plain = byte >= ' ' && byte != '"' && byte != '\\';
    text += is_plain ? std::string(1, static_cast<char>(byte)) : fmt::format("\\x{:02x}", byte);
  }
  return text + "\"";
}

}  // namespace

ProgramBuilder::ProgramBuilder(const std::string& program_name) : name_(checked_name(program_name)) {}

void ProgramBuilder::parameter(const std::string& name, ParameterKind kind, Type type, const Expressions& extents) {
  constexpr std::array kWords = {"size", "", "in", "out", "inout"};
  const char* word = kWords.at(static_cast<std::size_t>(api::valid(kind, ParameterKind::InOut, "parameter kind")));
  if (Parameter{name, kind, type}.is_buffer()) {
    parameters_.push_back(declared(word, name, type, listed(extents)));
  } else if (!extents.empty()) {
    throw UsageError(fmt::format("'{}' is a number, and has no extents", name));
  } else if (kind == ParameterKind::Size) {
    parameters_.push_back("size " + checked_name(name));
  } else {
    parameters_.push_back(fmt::format("{}: {}", checked_name(name), name_of(type)));
  }
}

void ProgramBuilder::constant(const std::string& name, Type type, const Shape& shape) {
  body_ += fmt::format("  {}\n", declared("constant", name, type, fmt::format("{}", fmt::join(shape, ", "))));
}

void ProgramBuilder::local(const std::string& name, Type type, const Expressions& extents) {
  body_ += fmt::format("  {}\n", declared("local", name, type, listed(extents)));
}

void ProgramBuilder::check(const std::string& condition, const std::string& message) {
  body_ += fmt::format("  check {}, {}\n", checked_expression(condition), string_of(message));
}

void ProgramBuilder::call(const Kernel& kernel, const Expressions& arguments) {
  const std::string given = listed(arguments);
  ir::Kernel renamed = kernel.state().ir;
  const std::string text = ir::print_with_schedule(renamed);
  if (!names_by_text_.contains(text)) {
    const auto is_taken = [&](const auto& entry) { return entry.second == renamed.name; };
    for (int number = 2; std::ranges::any_of(names_by_text_, is_taken); ++number)
      renamed.name = fmt::format("{}_{}", kernel.name(), number);
    // The program's text states the version once.
    const std::string printed = ir::print_with_schedule(renamed);
    kernels_ += printed.substr(printed.starts_with("version") ? printed.find('\n') + 1 : 0) + "\n";
    names_by_text_[text] = renamed.name;
  }
  body_ += fmt::format("  {}({})\n", names_by_text_[text], given);
}

void ProgramBuilder::call_outside(const std::string& function, const Expressions& arguments) {
  body_ += fmt::format("  call {}({})\n", string_of(function), listed(arguments));
}

Program ProgramBuilder::finish() const {
  return parse_program(
      fmt::format("version 1\n\n{}program {}({}) {{\n{}}}\n", kernels_, name_, fmt::join(parameters_, ", "), body_),
      "<built>");
}

}  // namespace lanewise
