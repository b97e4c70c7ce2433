#pragma once

#include "ir/extents.h"
#include "ir/text/kernel_parser.h"
#include "program/memory_plan.h"

namespace lanewise::program {

using KernelNames = std::map<std::string, std::size_t, std::less<>>;

/// Reads a `program` block, from its parameters on. Those, its named values and its checks are a kernel's, and go
/// into the kernel that fills the table of numbers.
class BlockParser : private ir::text::KernelParser {
 public:
  BlockParser(ir::text::Tokens& tokens, const ir::text::Token& name, std::vector<Kernel> kernels, KernelNames names);

  /// All but the text and the fingerprint.
  Program::State parse_block(bool fuses);

 private:
  using Token = ir::text::Token;

  struct NamedBuffer {
    Operand operand;
    ir::Type type;
    bool is_read_only;
    ir::Expr length;
  };

  void take_parameters();
  void take_statement();
  void take_hint();
  void take_declaration();
  void take_kernel_call();
  void take_outside_call();
  /// `written` has the call's earlier buffers, and whether it writes each.
  const NamedBuffer& take_buffer(bool is_written, std::map<const NamedBuffer*, bool>& written);
  void require_length(const Token& name, const NamedBuffer& buffer, const ir::Buffer& declared,
                      const std::unordered_map<ir::Expr, ir::Expr>& sizes);
  void require_new(const Token& name) const;

  ir::Expr length_of(std::span<const ir::Expr> extents);
  ir::Expr make(ir::Op op, std::initializer_list<ir::Operand> operands);
  /// Its position in the table.
  std::size_t number(ir::Expr value);
  Program::State finish(bool fuses);

  KernelNames kernel_names_;
  std::vector<Kernel> kernels_;
  std::vector<std::string> functions_;
  std::map<std::string_view, NamedBuffer> buffers_;
  std::vector<Constant> constants_;
  std::vector<Lifetime> locals_;
  std::vector<Step> steps_;
  std::vector<ir::Expr> numbers_;
  std::unordered_map<ir::Expr, std::size_t> number_positions_;
  ir::SizeValues hints_;
  bool trusts_bounds_ = false;
};

}  // namespace lanewise::program
