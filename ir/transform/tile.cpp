// tile t by 64
//
//   for t < n in order {                for t_block < (n + 63) // 64 in order {
//     s := f(s, x[i, t])                  local x_tile: f32[64]; local y_tile: f32[64]
//     y[i, t] = s               =>        for t_x < length { x_tile[t_x] = x[i, 64 * t_block + t_x] }
//   }                                     for t < length in order { s := f(s, x_tile[t]); y_tile[t] = s }
//                                         for t_y < length { y[i, 64 * t_block + t_y] = y_tile[t_y] }
//                                       }
//
// With lanes across i, the copies are transposes, and the recurrence has contiguous accesses.

#include <algorithm>

#include "ir/analysis/liveness.h"
#include "ir/transform/blocked.h"
#include "ir/transform/locals.h"
#include "ir/transform/speculation.h"

namespace lanewise::ir {
namespace {

/// How far apart the accesses of one stream may be.
constexpr std::int64_t kMaxReach = 16;

/// The accesses to `buffer` at `base + slope * variable + c`, for a few constants `c`.
struct Stream {
  const Buffer* buffer;
  Polynomial base;
  std::int64_t slope;
  std::optional<Interval> reads;
  std::optional<std::int64_t> write;
  std::vector<Expr> offsets;

  Interval reach() const {
    const Interval written{write.value_or(0), write.value_or(0)};
    return reads && write ? unite(*reads, written) : reads.value_or(written);
  }
};

/// Works under the facts inside the loop.
class StreamFinder {
 public:
  StreamFinder(Facts& facts, const For& loop)
      : facts_(facts), loop_(loop), changes_(Dependence::on_loop(loop)), written_(buffers_changed(loop.body)) {}

  std::vector<Stream> run() {
    bool is_certain = true;
    for (const Stmt& stmt : loop_.body) {
      for (Expr expr : exprs_of(stmt)) find_loads(expr, is_certain && stmt.as<Check>() == nullptr);
      if (const auto* store = stmt.as<Store>()) add(store->buffer, store->offset, store, true);
      for (const Block* inner : blocks_of(stmt)) {
        missed_.merge(buffers_read(*inner));
        missed_.merge(buffers_written(*inner));
      }
      is_certain = is_certain && !guards_accesses(stmt);
    }
    // Nothing else may touch the elements that a tile holds back.
    std::vector<Stream> usable;
    std::ranges::copy_if(streams_, std::back_inserter(usable), [&](const Stream& stream) {
      const Interval reach = stream.reach();
      const bool is_alone =
          !missed_.contains(stream.buffer) && std::ranges::count(streams_, stream.buffer, &Stream::buffer) == 1;
      return reach.high - reach.low <= kMaxReach && (is_alone || !written_.contains(stream.buffer));
    });
    return usable;
  }

 private:
  void find_loads(Expr node, bool is_certain) {
    if ((node->sources & kFromLoads) == 0 || !seen_.insert(node).second) return;
    if (node->op == Op::Load)
      add(node->buffer, node->operand(0), nullptr, is_certain || is_always_inside(facts_, node));
    if (node->op == Op::If) {
      missed_.insert(node->operand(1)->buffer);
      return;
    }
    for (Expr operand : node->operands()) find_loads(operand, is_certain);
  }

  void add(const Buffer* buffer, Expr offset, const Store* store, bool is_inside) {
    const auto [slope, rest] = facts_.polynomial(offset).split(loop_.variable);
    const bool streams = (slope == Polynomial(1) || slope == Polynomial(-1)) &&
                         rest.partition(changes_).first.is_zero() && (offset->sources & kFromLoads) == 0 &&
                         facts_.is_small(rest);
    if (!streams || !is_inside || buffer->kind == BufferKind::Local || buffer->type == Type::Bool) {
      missed_.insert(buffer);
      return;
    }
    const std::int64_t constant = rest.constant();
    const Stream fresh{buffer, rest - constant, slope.constant()};
    auto stream = std::ranges::find_if(streams_, [&](const Stream& each) {
      return each.buffer == buffer && each.base == fresh.base && each.slope == fresh.slope;
    });
    if (stream == streams_.end()) stream = streams_.insert(stream, fresh);
    stream->offsets.push_back(offset);
    if (store == nullptr) {
      stream->reads = unite(stream->reads.value_or(Interval{constant, constant}), {constant, constant});
      return;
    }
    if (store->adds || stream->write.value_or(constant) != constant) missed_.insert(buffer);
    stream->write = constant;
  }

  Facts& facts_;
  const For& loop_;
  Dependence changes_;
  BufferSet written_;
  BufferSet missed_;  ///< Those with an access that is in no stream.
  std::unordered_set<Expr> seen_;
  std::vector<Stream> streams_;
};

class Tiler {
 public:
  Tiler(Workspace& workspace, const For& loop, std::int64_t size, const Location& location)
      : workspace_(workspace),
        context_(workspace.context),
        algebra_(workspace.algebra),
        loop_(loop),
        size_(size),
        location_(location),
        block_(workspace.labels.derive(context_, loop.variable, "block")),
        first_(algebra_.polynomial(loop.begin) + (Polynomial::of_atom(block_) * size)),
        length_(algebra_.polynomial(algebra_.apply(Op::Min, algebra_.polynomial(loop.end) - first_, size))),
        body_(loop.body),
        from_tiles_(context_) {}

  void add(const Stream& stream) {
    const Interval reach = stream.reach();
    const Buffer* tile = context_.buffer({.name = stream.buffer->name + "_tile",
                                          .type = stream.buffer->type,
                                          .kind = BufferKind::Local,
                                          .extents = {context_.integer(size_ + reach.high - reach.low)},
                                          .is_small = true});
    // The offset of the tile's first element.
    const Polynomial start = stream.base + reach.low + (stream.slope > 0 ? first_ : 1 - first_ - length_);
    before_.push_back({Local{tile}, location_});
    if (stream.reads) {
      const std::int64_t low = stream.reads->low - reach.low;
      before_.push_back(
          copy(stream, tile, low, stream.buffer, start + low, length_ + (stream.reads->high - stream.reads->low)));
    }
    if (stream.write) {
      const std::int64_t low = *stream.write - reach.low;
      after_.push_back(copy(stream, stream.buffer, start + low, tile, low, length_));
    }
    for (Expr offset : stream.offsets) {
      Expr position = algebra_.expr(algebra_.polynomial(offset) - start);
      Expr load = context_.load(stream.buffer, offset);
      if (stream.write) {
        for (Stmt& stmt : body_) {
          if (const auto element = element_of(stmt);
              element && element->buffer == stream.buffer && element->offset == offset)
            redirect(context_, stmt, {tile, position});
        }
      } else {
        Expr value = context_.variable(load->name, load->type, Role::Value);
        reads_.push_back({Let{value, inherit(context_.load(tile, position), load)}, location_});
        from_tiles_.replace(load, value);
      }
    }
  }

  Block finish() {
    Expr step = variable_like(context_, loop_.variable);
    append(reads_, from_tiles_(body_));
    Block body =
        Substitution(context_).replace(loop_.variable, algebra_.expr(first_ + Polynomial::of_atom(step)))(reads_);
    before_.push_back({For{step, context_.integer(0), algebra_.expr(length_), std::move(body)}, location_});
    append(before_, std::move(after_));
    Expr blocks = algebra_.apply(Op::FloorDiv, algebra_.trips(loop_) + size_ - 1, size_);
    return simplify(workspace_, {{For{block_, context_.integer(0), blocks, std::move(before_)}, location_}});
  }

 private:
  Stmt copy(const Stream& stream, const Buffer* to, const Polynomial& target, const Buffer* from,
            const Polynomial& source, const Polynomial& count) {
    Expr variable = workspace_.labels.derive(context_, loop_.variable, schedule_name(stream.buffer->name));
    variable->is_ordered = false;
    const Polynomial along = Polynomial::of_atom(variable);
    Expr element = context_.variable("element", to->type, Role::Value);
    return {For{variable,
                context_.integer(0),
                algebra_.expr(count),
                {{Let{element, context_.load(from, algebra_.expr(source + along))}, location_},
                 {Store{to, algebra_.expr(target + along), element}, location_}}},
            location_};
  }

  Workspace& workspace_;
  Context& context_;
  Algebra& algebra_;
  const For& loop_;
  std::int64_t size_;
  const Location& location_;
  Expr block_;
  Polynomial first_;   ///< The block's first iteration.
  Polynomial length_;  ///< Its number of iterations.
  Block body_;
  Substitution from_tiles_;
  Block before_;
  Block reads_;
  Block after_;
};

void carry_out(Workspace& workspace, Block& region, const Step& step) {
  rewrite_loop(workspace, region, step.subjects[0], [&](const For& loop, const Location& location) {
    require_blockable(workspace.facts, loop);
    std::vector<Stream> streams;
    {
      const Facts::Scope scope(workspace.facts, loop);
      streams = StreamFinder(workspace.facts, loop).run();
    }
    const std::vector<std::string>& wanted = step.values("of");
    if (!wanted.empty())
      std::erase_if(streams, [&](const Stream& stream) {
        return std::ranges::count(wanted, schedule_name(stream.buffer->name)) == 0;
      });
    if (streams.empty()) throw IllegalStep(label_of(loop) + " walks along no such parameter, an element at a time");
    Tiler tiler(workspace, loop, step.number("by").value_or(1), location);
    for (const Stream& stream : streams) tiler.add(stream);
    return tiler.finish();
  });
}

}  // namespace

const Verb& tile_verb() {
  static const auto& verb = *new Verb{"tile",
                                      "tile t by 64 of x, y",
                                      {{""}, {"by", Argument::Number, 1, 1, 2, 1024}, {"of", Argument::Buffer, 0, 64}},
                                      carry_out,
                                      OrderRule::Keeps};
  return verb;
}

}  // namespace lanewise::ir
