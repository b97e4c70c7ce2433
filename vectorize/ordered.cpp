// Variables, and loops that end early. Inside a vector loop, such a loop goes on until its last lane has left:
//
//   for k < n in order while x < 4.0 {    ->    var running = active lanes
//     x := x * x                                for k in [0, n) {
//   }                                             running := running & (x < 4.0)
//                                                 if !any(running) { break }
//                                                 x := select(running, x * x, x)
//                                               }

#include "vectorize/vectorizer.h"

namespace lanewise::vectorize {

Value Vectorizer::define_mutable(std::size_t level, std::string name, Value first) {
  Value variable = scopes_.declare(make_.variable(std::move(name), first->type), level);
  scopes_.add_at(level, {Let{variable, first, true}});
  return variable;
}

Value Vectorizer::storage_of(const ir::Buffer& variable) {
  auto& [level, lanes, storage] = variables_.at(&variable);
  if (storage == nullptr) storage = define_mutable(level, variable.name, make_.zero({variable.type, lanes}));
  return storage;
}

Value Vectorizer::read_variable(const ir::Buffer& variable, Form form) {
  Value storage = storage_of(variable);
  return form == Form::Vector && !storage->type.is_vector() ? make_.broadcast(storage, lane_count()) : storage;
}

void Vectorizer::assign_variable(const ir::Store& store) {
  Value value = vector(store.value);
  Variable& variable = variables_.at(store.buffer);
  if (variable.storage == nullptr && variable.level == scopes_.innermost()) {
    variable.storage = define_mutable(variable.level, store.buffer->name, value);
    return;
  }
  Value storage = storage_of(*store.buffer);
  // Nothing reads the lanes past the end of a tail.
  if (lanes_ != nullptr && lanes_->mask != nullptr) value = make_.apply(ir::Op::Select, {lanes_->mask, value, storage});
  scopes_.add({Assign{storage, value}});
}

Value Vectorizer::start_running(const ir::For& loop) {
  const bool diverges = std::ranges::any_of(loop.body, [&](const ir::Stmt& stmt) {
    return stmt.as<ir::Break>() != nullptr && varies(stmt.as<ir::Break>()->condition);
  });
  if (!diverges) return nullptr;
  Value active = active_lanes();
  return define_mutable(scopes_.innermost(), "running",
                        active != nullptr ? active : make_.broadcast(make_.constant(ir::Type::Bool, 1), lane_count()));
}

void Vectorizer::lower_steps(const ir::For& loop, Value running) {
  Value outer_running = std::exchange(running_, running);
  Value outer_mask = running != nullptr ? std::exchange(lanes_->mask, define("active", running)) : nullptr;
  lower_block(loop.body);
  if (running != nullptr) lanes_->mask = outer_mask;
  running_ = outer_running;
}

void Vectorizer::lower(const ir::Break& exit, const ir::Location& /*location*/) {
  Value ends = natural(exit.condition);
  if (ends->type.is_vector()) {
    Value goes_on =
        exit.condition->op == ir::Op::Not ? vector(exit.condition->operand(0)) : make_.apply(ir::Op::Not, {ends});
    lanes_->mask = define("active", and_active(goes_on));
    scopes_.add({Assign{running_, lanes_->mask}});
    ends = make_.apply(ir::Op::Not, {make_.query(Op::Any, lanes_->mask)});
  }
  scopes_.add({If{ends, {scopes_.located({Break{}})}}});
  // Later loads may be in bounds only because the loop goes on.
  scopes_.note_check();
}

}  // namespace lanewise::vectorize
