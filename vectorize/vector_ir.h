#pragma once

// The vector IR. It states every choice: lanes, masks, the kind of each access, accumulators, storage and tails.
// Values are small trees without effects. What is shared, or moved out of a loop, is a variable that a `Let` binds.

#include <cstdint>
#include <deque>
#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "ir/stmt.h"

namespace lanewise::vectorize {

/// One lane is a scalar. A vector of `bool` is a mask.
struct Type {
  ir::Type element = ir::Type::I64;
  int lanes = 1;

  bool is_vector() const { return lanes > 1; }
};

enum class Storage : std::uint8_t {
  Input,
  Output,
  Stack,
  Heap,    ///< From the host, until its block ends.
  Pooled,  ///< From the pool, between `Acquire` and `Release`.
};

struct Buffer {
  std::string name;
  ir::Type element;  ///< As stored: a `bool` is a `u8`.
  Storage storage;
  const ir::Buffer* source;
};

/// The running state of a reduction, apart for each lane.
struct Accumulator {
  std::string name;
  ir::ReduceKind kind;
  Type type;
  bool cascades = false;  ///< A float sum whose error must not grow with the number of terms.
};

/// With its operands. Offsets count elements of `Node::buffer`. A load reads only the lanes of its mask, if it has one.
enum class Op : std::uint8_t {
  Constant,     ///< `constants` has the bits of each lane.
  Variable,     ///< Bound by a statement, or a parameter.
  Elementwise,  ///< `scalar_op` in each lane. A `select` may have a scalar condition.
  UnfusedAdd,   ///< (a, b): a float sum that is never contracted with a product.
  ShiftRight,   ///< (x): by `immediate`, which is less than the width.
  Divider,      ///< (divisor): its reciprocal, for `DivideBy`. Only ever the whole value of a `Let`.
  DivideBy,     ///< (dividend, divider): the division `scalar_op`, by multiplying.
  Guarded,      ///< (condition, a, b): evaluates only the side that the scalar condition picks.
  Broadcast,    ///< (scalar)
  Ramp,         ///< (first): first, first + 1, ...
  Shuffle,      ///< (a) or (a, b): `sources` has each lane's position in them, or -1 for any.
  Extract,      ///< (vector, lane)
  PrefixMask,   ///< (count): the first lanes.
  Any,          ///< (mask)
  FirstLane,    ///< (mask): the number of its first set lane.
  LastLane,     ///< (mask)
  Load,         ///< (offset[, mask]): consecutive elements.
  LoadGroups,   ///< (offset[, prefix mask]): consecutive narrow elements, as 32 bits in each lane.
  LoadStrided,  ///< (offset, stride)
  LoadWindow,   ///< (length, offset, distances[, mask]): a permute of `immediate` elements, within the buffer's length.
  LoadLanes,    ///< (offset, distances[, mask]): a scalar load for each lane.
  Gather,       ///< (offset, distances[, mask]): the same by the gather instruction.
  Result,       ///< The result number `immediate` of `accumulator`, as in `ir::Reduction::results`.
};

struct Node;
using Value = Node*;

struct Node {
  Op op;
  Type type;
  std::vector<Value> operands;
  ir::Op scalar_op = ir::Op::Constant;
  const Buffer* buffer = nullptr;
  const Accumulator* accumulator = nullptr;
  int immediate = 0;
  bool descending = false;  ///< The distances of a `LoadWindow` fall from lane to lane.
  std::vector<ir::Bits> constants;
  std::vector<int> sources;
  std::string name;      ///< Of a variable. Several may share one.
  std::uint32_t id = 0;  ///< Its position in `Function::nodes`.
};

inline bool is_scalar_constant(const Node* value) { return value->op == Op::Constant && !value->type.is_vector(); }
inline bool is_zero(const Node* value) { return is_scalar_constant(value) && value->constants[0] == 0; }
inline bool is_load(Op op) { return op >= Op::Load && op <= Op::Gather; }

struct Stmt;
using Block = std::vector<Stmt>;

/// Evaluates `value` here, and binds `variable` for the rest of the block.
struct Let {
  Value variable;
  Value value;
  bool is_mutable = false;  ///< A value that reads such a variable must stay where it is.
};

struct Assign {
  Value variable;
  Value value;
};

/// Ends the innermost `For`.
struct Break {};

enum class StoreKind : std::uint8_t { Contiguous, Strided, Scatter, ScatterAdd };

struct Store {
  StoreKind kind;
  const Buffer* buffer;
  Value offset;
  Value value;
  Value mask = nullptr;
  Value spacing = nullptr;  ///< The stride, or the distances of a scatter.
};

/// A hint. The offset may be out of bounds.
struct Prefetch {
  const Buffer* buffer;
  Value offset;
};

/// `to[to_offset + row * to_stride + column] = from[from_offset + column * from_stride + row]`, in square tiles.
struct Transpose {
  int tile_side;
  const Buffer* from;
  Value from_offset;
  Value from_stride;
  const Buffer* to;
  Value to_offset;
  Value to_stride;
  Value rows;
  Value columns;
};

/// Declares a local for the rest of the block. A pooled one has no `length` yet.
struct Allocate {
  const Buffer* buffer;
  Value length;
};

/// Ends the call if a local from the host got no memory. A pooled one first takes `length` elements from the pool.
struct Acquire {
  const Buffer* buffer;
  Value length;
};

struct Release {
  const Buffer* buffer;
};

/// Opens the pool for the pooled locals in the rest of the block.
struct OpenPool {};

/// Starts an accumulator: at its identity, or as all the lanes of `source` together.
struct Declare {
  const Accumulator* accumulator;
  const Accumulator* source = nullptr;
};

struct Accumulate {
  const Accumulator* accumulator;
  Value mask;  ///< May be null.
  /// As in `ir::Accumulate`. A position may also be two scalars: that of the first lane, and the step between lanes.
  std::vector<Value> operands;
};

/// Adds to each lane of a plain sum the products of two groups of narrow numbers, as `LoadGroups` gives them.
struct AddGroups {
  const Accumulator* accumulator;
  Value a;
  Value b;
  ir::Type a_type;
  ir::Type b_type;
  bool by_instruction;
};

/// Folds a wider accumulator into a narrower one.
struct Merge {
  const Accumulator* into;
  const Accumulator* from;
};

/// Ends the call with an error.
struct Fail {
  std::string location;
  std::string cause;  ///< Unless `verbatim`, as in `vec::Failure`.
  bool verbatim;
  Value value;
  Value limit;
};

/// Ends the call before anything is written: these sizes need the general version.
struct Decline {};

struct If {
  Value condition;  ///< A scalar.
  Block then_body;
  Block else_body;
};

struct Range {
  Value variable;
  Value begin;
  Value end;
};

struct For {
  Range range;
  int step;
  Block body;
  const ir::For* source;
};

/// The iterations `first <= n < stop` of a perfect nest, in their usual order. There is at least one.
struct CollapsedFor {
  std::vector<Range> ranges;
  std::vector<Value> trips;
  Value first;
  Value stop;
  Block body;
  const ir::For* source;  ///< The innermost loop.
};

/// Covers `[0, count)` with tasks on the host's threads. Each runs `body` with a range of its own in `first`, `stop`.
struct Parallel {
  Value count;
  Value grain;
  Value first;
  Value stop;
  Block body;
};

/// Runs `body` as a function of its own, and binds `results`, which it yields, after itself.
struct Outline {
  std::vector<Value> results;
  Block body;
};

struct Yield {
  Value result;
  Value value;
};

/// Limits the life of variables and locals.
struct Scope {
  Block body;
};

struct Comment {
  std::string text;
};

struct Stmt {
  std::variant<Let, Assign, Break, Store, Prefetch, Transpose, Allocate, Acquire, Release, OpenPool, Declare,
               Accumulate, AddGroups, Merge, Fail, Decline, If, For, CollapsedFor, Parallel, Outline, Yield, Scope,
               Comment>
      node;
  int line = 0;  ///< Of the source, or 0.

  template <class Kind>
  const Kind* as() const {
    return std::get_if<Kind>(&node);
  }
  template <class Kind>
  Kind* as() {
    return std::get_if<Kind>(&node);
  }
};

/// A size or scalar (`variable`), or else a `buffer`.
struct Param {
  Value variable = nullptr;
  const Buffer* buffer = nullptr;
};

/// One kernel. Its statements point into it, so it can be moved but not copied.
struct Function {
  Function() = default;
  Function(Function&&) noexcept = default;
  Function& operator=(Function&&) = default;

  std::string name;
  std::string target;
  int line = 0;
  std::vector<Param> params;
  Block preamble;  ///< The tests of the sizes. What it binds lasts through `body`.
  Block body;

  std::deque<Node> nodes;
  std::deque<Buffer> buffers;
  std::deque<Accumulator> accumulators;
};

/// The values that a statement itself evaluates.
std::vector<Value*> operands_of(Stmt& stmt);
std::vector<Block*> blocks_of(Stmt& stmt);
/// Visits each node of a tree, operands first.
void for_each_node(Value value, const std::function<void(Value)>& visit);

}  // namespace lanewise::vectorize
