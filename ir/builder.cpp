#include "ir/builder.h"

#include <unordered_set>
#include <utility>

#include "ir/draft.h"
#include "ir/limits.h"
#include "ir/scan.h"
#include "ir/suggest.h"
#include "ir/typing.h"

namespace lanewise::ir {
namespace {

std::string within_limit(std::string text) {
  if (text.size() <= kMaxTextBytes) return text;
  throw Error(quoted(text) + " has more than " + std::to_string(kMaxTextBytes) + " bytes");
}

}  // namespace

class Builder::State {
 public:
  explicit State(std::string kernel_name) : draft_(std::move(kernel_name)) {}

  /// Runs one call of the builder that uses `operands`, and gives any error its place.
  template <class Step>
  auto step(const Operands& operands, Step run) {
    try {
      if (finished_) throw Error("the kernel is finished");
      for (const Operand& operand : operands) {
        if (!operand.is_literal()) draft_.admit(own(operand.expr()));
      }
      return run(draft_);
    } catch (const Error& broken) {
      throw error(broken.what());
    }
  }

  SourceError error(std::string cause) { return {draft_.kernel().name, draft_.location(), std::move(cause)}; }

  /// A step that makes a value. What can fail or reads memory is evaluated here and now, so that it keeps its meaning.
  template <class Step>
  Expr value(const Operands& operands, Step run) {
    return step(operands, [&](Draft& draft) {
      const Expr expr = draft.admit(run(draft));
      const bool is_deep = expr->depth >= kMaxExpressionDepth / 2;
      return hand_out(can_fail(expr) || is_deep ? draft.evaluate_now(expr) : expr);
    });
  }

  /// A step that makes variables.
  template <class Step>
  std::vector<Expr> values(const Operands& operands, Step run) {
    std::vector<Expr> results = step(operands, run);
    for (Expr result : results) hand_out(result);
    return results;
  }

  template <class Thing>
  const Thing* hand_out(const Thing* thing) {
    if (thing != nullptr) handed_out_.insert(thing);
    return thing;
  }

  /// Anything else may dangle, so it is not even read.
  template <class Thing>
  const Thing* own(const Thing* thing) const {
    if (!handed_out_.contains(thing)) throw Error("a value or buffer does not come from this builder");
    return thing;
  }

  Expr range(std::string name, const Operand& begin, const Operand& end, bool joins) {
    return value({begin, end}, [&](Draft& draft) {
      const Expr first = draft.bound(begin);
      return draft.begin_for(within_limit(std::move(name)), first, draft.bound(end), joins);
    });
  }

  void store(const Buffer* buffer, const Operands& subscripts, const Operand& stored, bool adds) {
    Operands operands = subscripts;
    operands.push_back(stored);
    step(operands,
         [&](Draft& draft) { draft.store(buffer, draft.flat_offset(own(buffer), subscripts), stored, adds); });
  }

  Expr parameter(std::string name, Type type, Role role) {
    return value({}, [&](Draft& draft) {
      const Expr variable = draft.new_parameter(within_limit(std::move(name)), type, role);
      draft.add_parameter({variable});
      return variable;
    });
  }

  Kernel finish() {
    Kernel kernel = step({}, [](Draft& draft) { return draft.finish({}); });
    finished_ = true;
    return kernel;
  }

 private:
  Draft draft_;
  std::unordered_set<const void*> handed_out_;
  bool finished_ = false;
};

Builder::Builder(std::string kernel_name) : state_(std::make_unique<State>(std::move(kernel_name))) {}
Builder::Builder(Builder&&) noexcept = default;
Builder& Builder::operator=(Builder&&) noexcept = default;
Builder::~Builder() = default;

void Builder::set_label(std::string label) {
  state_->step({}, [&](Draft& draft) { draft.location().label = within_limit(std::move(label)); });
}

SourceError Builder::error(std::string cause) const { return state_->error(std::move(cause)); }

Expr Builder::size(std::string name) { return state_->parameter(std::move(name), Type::I64, Role::Size); }

Expr Builder::scalar(std::string name, Type type) { return state_->parameter(std::move(name), type, Role::Scalar); }

const Buffer* Builder::buffer(std::string name, Type type, BufferKind kind, const Operands& extents) {
  return state_->hand_out(state_->step(
      extents, [&](Draft& draft) { return draft.add_buffer(within_limit(std::move(name)), type, kind, extents); }));
}

Expr Builder::apply(Op op, const Operands& operands) {
  return state_->value(operands, [&](Draft& draft) { return make_operation(draft.context(), op, operands); });
}

Expr Builder::call(std::string_view name, const Operands& operands) {
  return state_->value(operands, [&](Draft& draft) { return make_call(draft.context(), name, operands); });
}

Expr Builder::cast(Type type, Operand value) {
  return state_->value({value}, [&](Draft& draft) { return make_cast(draft.context(), type, value); });
}

Expr Builder::bitcast(Type type, Operand value) {
  return state_->value({value}, [&](Draft& draft) { return make_bitcast(draft.context(), type, value); });
}

Expr Builder::load(const Buffer* buffer, const Operands& subscripts) {
  return state_->value(subscripts, [&](Draft& draft) {
    return draft.context().load(buffer, draft.flat_offset(state_->own(buffer), subscripts));
  });
}

Expr Builder::let(std::string name, Operand value) {
  return state_->value({value}, [&](Draft& draft) { return draft.let(within_limit(std::move(name)), value); });
}

void Builder::store(const Buffer* buffer, const Operands& subscripts, Operand value) {
  state_->store(buffer, subscripts, value, false);
}

void Builder::store_add(const Buffer* buffer, const Operands& subscripts, Operand value) {
  state_->store(buffer, subscripts, value, true);
}

void Builder::check(Operand condition, std::string message) {
  state_->step({condition}, [&](Draft& draft) {
    draft.check({.condition = typed(draft.context(), condition), .subject = within_limit(std::move(message))});
  });
}

Expr Builder::begin_for(std::string name, Operand begin, Operand end) {
  return state_->range(std::move(name), begin, end, false);
}

Expr Builder::add_range(std::string name, Operand begin, Operand end) {
  return state_->range(std::move(name), begin, end, true);
}

std::vector<Expr> Builder::reduce(ReduceKind kind, const Operands& operands) {
  return state_->values(operands, [&](Draft& draft) { return draft.reduce(kind, operands).results; });
}

std::vector<Expr> Builder::reduce(std::string_view name, const Operands& operands) {
  const ReduceKind kind = state_->step({}, [&](Draft&) {
    if (const auto named = reduction_named(name)) return *named;
    throw Error("unknown reduction " + quoted(name) + suggest_function(name));
  });
  return reduce(kind, operands);
}

const Buffer* Builder::variable(std::string name, Operand value) {
  return state_->hand_out(
      state_->step({value}, [&](Draft& draft) { return draft.add_variable(within_limit(std::move(name)), value); }));
}

Expr Builder::read(const Buffer* variable) {
  return state_->value({}, [&](Draft& draft) { return draft.read(state_->own(variable)); });
}

void Builder::assign(const Buffer* variable, Operand value) {
  state_->step({value}, [&](Draft& draft) { draft.assign(state_->own(variable), value); });
}

void Builder::in_order() {
  state_->step({}, [](Draft& draft) { draft.order_loop(); });
}

void Builder::break_if(Operand condition) {
  state_->step({condition}, [&](Draft& draft) { draft.break_if(condition); });
}

Expr Builder::scan(std::string_view name, Operand value) {
  return state_->value({value}, [&](Draft& draft) {
    if (const auto kind = scan_named(name)) return draft.scan(*kind, value);
    throw Error("unknown scan " + quoted(name) + suggest_function(name));
  });
}

std::vector<Expr> Builder::begin_scan(const Operands& values, const Operands& identities) {
  Operands operands = values;
  operands.insert(operands.end(), identities.begin(), identities.end());
  return state_->values(operands, [&](Draft& draft) { return draft.begin_scan(values, identities); });
}

std::vector<Expr> Builder::end_scan(const Operands& combined) {
  return state_->values(combined, [&](Draft& draft) { return draft.end_scan(combined); });
}

void Builder::sort(const Buffer* keys, const std::vector<const Buffer*>& payloads, Operand count, bool descending,
                   std::optional<Operand> keep) {
  state_->step({count, keep.value_or(count)}, [&](Draft& draft) {
    std::vector<const Buffer*> buffers{state_->own(keys)};
    for (const Buffer* payload : payloads) buffers.push_back(state_->own(payload));
    draft.sort(buffers, count, descending, keep);
  });
}

Expr Builder::search(const Buffer* buffer, Operand first, Operand count, Operand value, bool right) {
  return state_->value({first, count, value},
                       [&](Draft& draft) { return draft.search(state_->own(buffer), first, count, value, right); });
}

void Builder::end_for() {
  state_->step({}, [](Draft& draft) { draft.end_for(); });
}

void Builder::begin_if(Operand condition) {
  state_->step({condition}, [&](Draft& draft) { draft.begin_if(condition); });
}

void Builder::begin_else() {
  state_->step({}, [](Draft& draft) { draft.begin_else(std::nullopt); });
}

void Builder::begin_else(Operand then_value) {
  state_->step({then_value}, [&](Draft& draft) { draft.begin_else(then_value); });
}

void Builder::end_if() {
  state_->step({}, [](Draft& draft) { draft.end_if(std::nullopt); });
}

Expr Builder::end_if(Operand else_value) {
  return state_->value({else_value}, [&](Draft& draft) { return draft.end_if(else_value); });
}

Kernel Builder::finish() { return state_->finish(); }

}  // namespace lanewise::ir
