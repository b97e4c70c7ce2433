#pragma once

// What stands behind the handles of the public builder, which is a thin layer over `ir::Builder`.

#include <set>
#include <span>

#include <lanewise/builder.hpp>
#include "api/errors.h"
#include "ir/builder.h"

namespace lanewise {

/// Every value and buffer shares this, so none of them can dangle.
class Builder::State : public std::enable_shared_from_this<State> {
 public:
  explicit State(std::string kernel_name) : inner_(std::move(kernel_name)) {}

  /// Calls `step` with the inner builder.
  template <class Step>
  auto run(Step step) {
    return api::with_public_errors([&] { return step(inner_); });
  }
  /// The same for a step that makes a value.
  template <class Step>
  Value make(Step step) {
    return wrap(run(step));
  }
  /// The same for a step that adds the parameter `name`.
  template <class Step>
  auto add_parameter(const std::string& name, Step step) {
    require_identifier("a parameter", name);
    if (parameter_names_.contains(name)) refuse("there is already a parameter '" + name + "'");
    const auto added = run(step);
    parameter_names_.insert(name);
    return added;
  }

  Value apply(std::string_view name, const Values& values);
  Value wrap(ir::Expr expr);
  Values wrap(std::span<const ir::Expr> exprs);
  Buffer wrap(const ir::Buffer* buffer);
  ir::Operand operand(const Value& value);
  ir::Operands operands(const Values& values);
  ir::Type checked(Type type) const;
  void require_identifier(std::string_view owner, std::string_view name) const;
  [[noreturn]] void refuse(const std::string& cause) const;

 private:
  ir::Builder inner_;
  std::set<std::string> parameter_names_;
};

/// A literal, an expression of `builder`, or else an operation on literals that waits for a builder to use it.
struct Value::State {
  std::optional<ir::Operand> operand;
  std::shared_ptr<Builder::State> builder;

  std::string waiting_name;
  Values waiting_operands;
  std::size_t waiting_operations = 0;
};

struct Buffer::State {
  const ir::Buffer* buffer;
  std::shared_ptr<Builder::State> builder;
};

}  // namespace lanewise
