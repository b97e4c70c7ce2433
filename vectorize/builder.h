#pragma once

#include "vectorize/vector_ir.h"

namespace lanewise::vectorize {

/// Makes the values of one function. It neither checks types nor simplifies.
class Builder {
 public:
  explicit Builder(Function& function) : function_(function) {}

  Value node(Node node);
  Value constant(ir::Type type, ir::Bits bits);
  Value index(std::int64_t value) { return constant(ir::Type::I64, static_cast<ir::Bits>(value)); }
  Value zero(Type type) { return broadcast(constant(type.element, 0), type.lanes); }
  Value variable(std::string name, Type type = {});

  /// An elementwise operation whose result has the element type `element`.
  Value apply(ir::Op op, ir::Type element, std::vector<Value> operands);
  /// A comparison, or an operation that keeps the type of its last operand.
  Value apply(ir::Op op, std::vector<Value> operands);
  /// `value` itself, if it has that type.
  Value cast(ir::Type element, Value value);
  /// `base + distance`, or just `distance` if `base` is 0.
  Value offset(Value base, Value distance) { return is_zero(base) ? distance : apply(ir::Op::Add, {base, distance}); }
  Value guarded(Value condition, Value chosen, Value otherwise);

  /// `scalar` itself, for one lane.
  Value broadcast(Value scalar, int lanes);
  Value ramp(Value first, int lanes);
  Value shuffle(std::vector<int> sources, std::vector<Value> vectors);
  Value extract(Value vector, Value lane);
  Value prefix_mask(Value count, int lanes) { return node({Op::PrefixMask, {ir::Type::Bool, lanes}, {count}}); }
  /// `Any`, `FirstLane` or `LastLane`.
  Value query(Op op, Value mask);
  /// Any kind of load. A null operand, which is an absent mask, is left out.
  Value load(Op op, const Buffer* buffer, int lanes, std::vector<Value> operands);

 private:
  Function& function_;
};

}  // namespace lanewise::vectorize
