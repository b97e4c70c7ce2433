// A program's text is a `.loop` text that states its version, and then one `program` block.

#include <fmt/core.h>

#include "api/errors.h"
#include "program/block_parser.h"

namespace lanewise {
namespace program {
namespace {

using ir::text::Token;
using ir::text::TokenKind;
using ir::text::Tokens;

bool at_block(const Tokens& tokens) {
  return tokens.at("program") && tokens.peek(1).kind != TokenKind::Symbol && tokens.at("(", 2);
}

std::string fingerprint_of(Tokens tokens) {
  Digest digest;
  for (std::size_t depth = 0; tokens.peek().kind != TokenKind::End;) {
    const Token& token = tokens.take();
    const std::string_view before = tokens.before(token).text;
    if (token.text == "schedule" && depth == 0 && before != "kernel" && before != "program") {
      while (tokens.peek().kind != TokenKind::End && !tokens.at("{")) tokens.take();
      tokens.take_with_contents();
    } else if (token.kind != TokenKind::Separator) {
      depth += int{token.to_partner > 0} - int{token.text == ")" || token.text == "]" || token.text == "}"};
      digest.add(token.text);
      digest.add(" ");
    }
  }
  return digest.text();
}

Program::State parse_state(std::string_view text, std::string_view file_name,
                           const std::vector<std::pair<std::string, Kernel>>& given) {
  Tokens tokens(text, file_name);
  std::string fingerprint = fingerprint_of(tokens);
  tokens.skip_separators();
  if (!tokens.skip("version")) tokens.fail_expecting("'version 1'");
  if (!tokens.skip("1")) tokens.fail_expecting("1, the only version of the format that this release reads");
  tokens.skip_separators();
  const bool has_kernels = !at_block(tokens);
  while (tokens.peek().kind != TokenKind::End && !at_block(tokens)) tokens.take_with_contents();
  if (!at_block(tokens)) tokens.fail_expecting("'program NAME(...) { ... }'");

  std::vector<Kernel> kernels;
  KernelNames names;
  const auto add = [&](const std::string& name, const Kernel& kernel) {
    names[name] = kernels.size();
    kernels.push_back(kernel);
  };
  for (const auto& [name, kernel] : given) add(name, kernel);
  const std::string_view before_block = text.substr(0, tokens.take().text.data() - text.data());
  if (has_kernels) {
    for (const Kernel& kernel : lanewise::parse(before_block, file_name)) add(kernel.name(), kernel);
  }

  Program::State state = BlockParser(tokens, tokens.expect_name(), std::move(kernels), std::move(names))
                             .parse_block(/*fuses=*/given.empty());
  tokens.skip_separators();
  if (tokens.peek().kind != TokenKind::End) tokens.fail_expecting("the end of the file, since the program comes last");
  state.text = text;
  state.fingerprint = std::move(fingerprint);
  return state;
}

}  // namespace

std::string Digest::text() const { return fmt::format("{:016x}", hash_); }

Program parse(std::string_view text, std::string_view file_name,
              const std::vector<std::pair<std::string, Kernel>>& given) {
  return Program(
      std::make_shared<Program::State>(api::with_public_errors([&] { return parse_state(text, file_name, given); })));
}

}  // namespace program

Program parse_program(std::string_view text, std::string_view file_name) { return program::parse(text, file_name, {}); }

const Kernel& Program::signature() const { return state_->signature; }

const std::vector<Kernel>& Program::kernels() const { return state_->kernels; }

const std::string& Program::text() const { return state_->text; }

}  // namespace lanewise
