#include <fmt/core.h>

#include "ir/suggest.h"
#include "ir/text/kernel_parser.h"
#include "ir/text/slips.h"

namespace lanewise::ir::text {

void KernelParser::define(const Token& name, Binding binding) {
  binding.line = name.line;
  const auto [found, is_new] = bindings_.emplace(name.text, binding);
  if (!is_new) {
    const char* advice = "a name is bound once, so choose another, or accumulate with reduce_sum";
    if (const Buffer* buffer = found->second.buffer)
      advice = buffer->is_variable ? "to change a 'var', write ':='" : "to store to it, write a subscript";
    tokens_.fail(name,
                 fmt::format("{} is already defined on line {}; {}", quoted(name.text), found->second.line, advice));
  }
  defined_.push_back(name.text);
}

const KernelParser::Binding& KernelParser::look_up(const Token& name) const {
  if (const auto found = bindings_.find(name.text); found != bindings_.end()) return found->second;

  bool is_awaited = folding_.contains(name.text);
  for (const std::vector<Awaited>& loop : awaited_) {
    for (const Awaited& result : loop) is_awaited |= result.name->text == name.text;
  }
  if (is_awaited)
    tokens_.fail(name, quoted(name.text) + " is a reduction's result, which is known only after its loop");
  if (const auto found = ended_.find(name.text); found != ended_.end()) {
    tokens_.fail(name,
                 fmt::format("{} was defined on line {} in a block that has ended", quoted(name.text), found->second));
  }
  tokens_.fail(name, "unknown name " + quoted(name.text) + advice_for_unknown(name));
}

std::string KernelParser::advice_for_unknown(const Token& name) const {
  if (type_named(name.text))
    return fmt::format("; write a cast as {0}(x), and scratch as 'local e: {0}[n]'", name.text);
  const bool follows_slashes = tokens_.before(name).text == "//";
  std::string advice = suggest(name.text, defined_);
  if (advice.empty()) advice = suggest_translation(name.text);
  if (advice.empty() && in_parameters_) advice = "; add the parameter " + quoted("size " + std::string(name.text));
  if (advice.empty() && follows_slashes) advice = fmt::format("; '//' divides, and {}", kCommentAdvice);
  return advice;
}

const Buffer* KernelParser::look_up_buffer(const Token& name) const {
  const Buffer* buffer = look_up(name).buffer;
  if (buffer == nullptr) tokens_.fail(name, quoted(name.text) + " is not a buffer, so it takes no subscript");
  return buffer;
}

void KernelParser::forget_since(std::size_t count) {
  for (; defined_.size() > count; defined_.pop_back()) {
    ended_[defined_.back()] = bindings_.extract(defined_.back()).mapped().line;
  }
}

}  // namespace lanewise::ir::text
