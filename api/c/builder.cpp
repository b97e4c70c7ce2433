// Building kernels from C.

#include <atomic>

#include "api/builder_state.h"
#include "api/c/handles.h"

using namespace lanewise;
using namespace lanewise::api::c;

static_assert(LW_REDUCE_DOT == static_cast<int>(Reduction::Dot), "C and C++ list these in one order");

namespace {

/// Numbers a builder's values, buffers or variables. The upper half of an id is the table's own, and a lookup follows
/// no pointer, so an id of any other table is refused, even after that table is gone.
template <class Thing, class Handle>
class Table {
 public:
  Handle add(Thing thing) {
    if (things_.size() == kIdsOfATable) throw std::bad_alloc();
    things_.push_back(std::move(thing));
    return {first_id_ + things_.size() - 1};
  }

  const Thing* find(Handle handle) const {
    const std::uint64_t position = handle.id - first_id_;
    return handle.id != 0 && position < things_.size() ? &things_[position] : nullptr;
  }

 private:
  static constexpr std::uint64_t kIdsOfATable = (std::uint64_t{1} << 32U) - 1;
  static inline std::atomic<std::uint64_t> tables_ = 0;

  std::uint64_t first_id_ = (tables_++ << 32U) + 1;
  std::vector<Thing> things_;
};

}  // namespace

struct lw_builder {  // NOLINT(readability-identifier-naming)
  explicit lw_builder(const std::string& kernel_name) : builder(kernel_name) {}

  const Value& value(lw_value handle) const { return own(all_values.find(handle), "value"); }
  const Buffer& buffer(lw_buffer handle) const { return own(all_buffers.find(handle), "buffer"); }
  const Variable& variable(lw_variable handle) const { return own(all_variables.find(handle), "variable"); }

  Values values(const lw_value* handles, std::size_t count, std::string_view name) const {
    Values result;
    for (const lw_value handle : array_of(handles, count, name)) result.push_back(value(handle));
    return result;
  }

  template <class Thing>
  const Thing& own(const Thing* found, const std::string& kind) const {
    if (found == nullptr) builder.state().refuse("a " + kind + " does not come from this builder");
    return *found;
  }

  /// `lanewise::operation` defers the check of an operation on literals alone. The C interface checks it at once.
  Value apply(std::string_view name, const Values& operands) const { return builder.state().apply(name, operands); }

  Builder builder;
  Table<Value, lw_value> all_values;
  Table<Buffer, lw_buffer> all_buffers;
  Table<Variable, lw_variable> all_variables;
};

namespace {

using Location = std::source_location;

template <class Step>
lw_status add_statement(lw_builder* builder, Step step, const Location& function = Location::current()) {
  return guarded([&] { step(required(builder, "builder")); }, function);
}

template <class Step>
lw_status add_value(lw_builder* builder, lw_value* value, Step step, const Location& function = Location::current()) {
  return returning(value, [&] { return required(builder, "builder").all_values.add(step(*builder)); }, function);
}

template <class Step>
lw_status add_buffer(lw_builder* builder, lw_buffer* buffer, Step step,
                     const Location& function = Location::current()) {
  return returning(buffer, [&] { return required(builder, "builder").all_buffers.add(step(*builder)); }, function);
}

/// Returns the position after the last.
lw_value* fill(lw_value* handles, lw_builder& builder, const Values& values) {
  return std::ranges::transform(values, handles, [&](const Value& value) { return builder.all_values.add(value); }).out;
}

std::size_t results_of(Reduction kind) {
  if (kind == Reduction::Welford) return 3;
  return kind == Reduction::ArgMin || kind == Reduction::ArgMax ? 2 : 1;
}

}  // namespace

lw_status lw_builder_create(const char* kernel_name, lw_builder** builder) {
  return returning(builder, [&] { return new lw_builder(text_of(kernel_name, "kernel_name")); });
}

lw_status lw_builder_finish(lw_builder* builder, lw_kernel** kernel) {
  return returning(kernel, [&] { return new lw_kernel{required(builder, "builder").builder.finish()}; });
}

void lw_builder_free(lw_builder* builder) { delete builder; }

lw_status lw_build_label(lw_builder* builder, const char* label) {
  return add_statement(builder, [&](lw_builder& self) { self.builder.set_label(text_of(label, "label")); });
}

lw_status lw_build_size(lw_builder* builder, const char* name, lw_value* value) {
  return add_value(builder, value, [&](lw_builder& self) { return self.builder.size(text_of(name, "name")); });
}

lw_status lw_build_scalar(lw_builder* builder, const char* name, lw_type type, lw_value* value) {
  return add_value(builder, value,
                   [&](lw_builder& self) { return self.builder.scalar(text_of(name, "name"), type_of(type)); });
}

lw_status lw_build_buffer(lw_builder* builder, const char* name, lw_parameter_kind kind, lw_type type,
                          const lw_value* extents, size_t rank, lw_buffer* buffer) {
  return add_buffer(builder, buffer, [&](lw_builder& self) {
    const Values shape = self.values(extents, rank, "extents");
    switch (kind) {
      case LW_PARAMETER_IN: return self.builder.in(text_of(name, "name"), type_of(type), shape);
      case LW_PARAMETER_OUT: return self.builder.out(text_of(name, "name"), type_of(type), shape);
      case LW_PARAMETER_INOUT: return self.builder.inout(text_of(name, "name"), type_of(type), shape);
      default: refuse_choice("kind of buffer", kind);
    }
  });
}

lw_status lw_build_local(lw_builder* builder, const char* name, lw_type type, const lw_value* extents, size_t rank,
                         lw_buffer* buffer) {
  return add_buffer(builder, buffer, [&](lw_builder& self) {
    return self.builder.local(text_of(name, "name"), type_of(type), self.values(extents, rank, "extents"));
  });
}

lw_status lw_build_bool(lw_builder* builder, int truth, lw_value* value) {
  return add_value(builder, value, [&](lw_builder&) { return Value(truth != 0); });
}

lw_status lw_build_int(lw_builder* builder, int64_t number, lw_value* value) {
  return add_value(builder, value, [&](lw_builder&) { return Value(number); });
}

lw_status lw_build_uint(lw_builder* builder, uint64_t number, lw_value* value) {
  return add_value(builder, value, [&](lw_builder&) { return Value(number); });
}

lw_status lw_build_float(lw_builder* builder, double number, lw_value* value) {
  return add_value(builder, value, [&](lw_builder&) { return Value(number); });
}

lw_status lw_build_operation(lw_builder* builder, const char* name, const lw_value* operands, size_t count,
                             lw_value* value) {
  return add_value(builder, value, [&](lw_builder& self) {
    return self.apply(text_of(name, "name"), self.values(operands, count, "operands"));
  });
}

lw_status lw_build_unary(lw_builder* builder, const char* name, lw_value x, lw_value* value) {
  return add_value(builder, value,
                   [&](lw_builder& self) { return self.apply(text_of(name, "name"), {self.value(x)}); });
}

lw_status lw_build_binary(lw_builder* builder, const char* name, lw_value a, lw_value b, lw_value* value) {
  return add_value(builder, value,
                   [&](lw_builder& self) { return self.apply(text_of(name, "name"), {self.value(a), self.value(b)}); });
}

lw_status lw_build_cast(lw_builder* builder, lw_type type, lw_value x, lw_value* value) {
  return add_value(builder, value,
                   [&](lw_builder& self) { return self.apply(name_of(type_of(type)), {self.value(x)}); });
}

lw_status lw_build_bitcast(lw_builder* builder, lw_type type, lw_value x, lw_value* value) {
  return add_value(builder, value, [&](lw_builder& self) {
    return self.apply("bitcast_" + std::string(name_of(type_of(type))), {self.value(x)});
  });
}

lw_status lw_build_let(lw_builder* builder, const char* name, lw_value x, lw_value* value) {
  return add_value(builder, value,
                   [&](lw_builder& self) { return self.builder.let(text_of(name, "name"), self.value(x)); });
}

lw_status lw_value_type(const lw_builder* builder, lw_value value, lw_type* type) {
  return returning(type, [&] { return static_cast<lw_type>(required(builder, "builder").value(value).type()); });
}

lw_status lw_build_load(lw_builder* builder, lw_buffer buffer, const lw_value* subscripts, size_t count,
                        lw_value* value) {
  return add_value(builder, value, [&](lw_builder& self) {
    return self.buffer(buffer).load(self.values(subscripts, count, "subscripts"));
  });
}

lw_status lw_build_store(lw_builder* builder, lw_buffer buffer, const lw_value* subscripts, size_t count,
                         lw_value value) {
  return add_statement(builder, [&](lw_builder& self) {
    self.buffer(buffer).store(self.values(subscripts, count, "subscripts"), self.value(value));
  });
}

lw_status lw_build_store_add(lw_builder* builder, lw_buffer buffer, const lw_value* subscripts, size_t count,
                             lw_value value) {
  return add_statement(builder, [&](lw_builder& self) {
    self.buffer(buffer).store_add(self.values(subscripts, count, "subscripts"), self.value(value));
  });
}

lw_status lw_build_check(lw_builder* builder, lw_value condition, const char* message) {
  return add_statement(
      builder, [&](lw_builder& self) { self.builder.check(self.value(condition), message != nullptr ? message : ""); });
}

lw_status lw_build_begin_loop(lw_builder* builder, const char* name, lw_value begin, lw_value end, lw_value* variable) {
  return add_value(builder, variable, [&](lw_builder& self) {
    return self.builder.begin_loop({text_of(name, "name"), self.value(begin), self.value(end)});
  });
}

lw_status lw_build_add_range(lw_builder* builder, const char* name, lw_value begin, lw_value end, lw_value* variable) {
  return add_value(builder, variable, [&](lw_builder& self) {
    return self.builder.add_range({text_of(name, "name"), self.value(begin), self.value(end)});
  });
}

lw_status lw_build_end_loop(lw_builder* builder) {
  return add_statement(builder, [](lw_builder& self) { self.builder.end_loop(); });
}

lw_status lw_build_reduce(lw_value* results, size_t capacity, lw_builder* builder, lw_reduction kind,
                          const lw_value* operands, size_t count) {
  return add_statement(builder, [&](lw_builder& self) {
    const Reduction reduction = choice(kind, Reduction::Dot, "reduction");
    if (!wants_elements(results, capacity, results_of(reduction))) refuse_null("the buffer");
    fill(results, self, self.builder.reduce(reduction, self.values(operands, count, "operands")));
  });
}

lw_status lw_build_in_order(lw_builder* builder) {
  return add_statement(builder, [](lw_builder& self) { self.builder.in_order(); });
}

lw_status lw_build_break_if(lw_builder* builder, lw_value condition) {
  return add_statement(builder, [&](lw_builder& self) { self.builder.break_if(self.value(condition)); });
}

lw_status lw_build_var(lw_builder* builder, const char* name, lw_value first, lw_variable* variable) {
  return returning(variable, [&] {
    lw_builder& self = required(builder, "builder");
    return self.all_variables.add(self.builder.var(text_of(name, "name"), self.value(first)));
  });
}

lw_status lw_build_read(lw_builder* builder, lw_variable variable, lw_value* value) {
  return add_value(builder, value, [&](lw_builder& self) { return self.variable(variable).read(); });
}

lw_status lw_build_assign(lw_builder* builder, lw_variable variable, lw_value value) {
  return add_statement(builder, [&](lw_builder& self) { self.variable(variable).assign(self.value(value)); });
}

lw_status lw_build_scan(lw_builder* builder, lw_reduction kind, lw_value x, lw_value* value) {
  return add_value(builder, value, [&](lw_builder& self) {
    return self.builder.scan(choice(kind, Reduction::Dot, "reduction"), self.value(x));
  });
}

lw_status lw_build_begin_scan(lw_value* operands, size_t capacity, lw_builder* builder, const lw_value* values,
                              const lw_value* identities, size_t count) {
  return add_statement(builder, [&](lw_builder& self) {
    const Values tuple = self.values(values, count, "values");
    const Values neutral = self.values(identities, count, "identities");
    if (!wants_elements(operands, capacity, 2 * count)) refuse_null("the buffer");
    const auto [earlier, later] = self.builder.begin_scan(tuple, neutral);
    fill(fill(operands, self, earlier), self, later);
  });
}

lw_status lw_build_end_scan(lw_value* results, size_t capacity, lw_builder* builder, const lw_value* combined,
                            size_t count) {
  return add_statement(builder, [&](lw_builder& self) {
    if (!wants_elements(results, capacity, count)) refuse_null("the buffer");
    fill(results, self, self.builder.end_scan(self.values(combined, count, "combined")));
  });
}

lw_status lw_build_sort(lw_builder* builder, lw_buffer keys, const lw_buffer* payloads, size_t payload_count,
                        lw_value count, int descending, lw_value keep) {
  return add_statement(builder, [&](lw_builder& self) {
    std::vector<Buffer> moved;
    for (const lw_buffer payload : array_of(payloads, payload_count, "payloads")) moved.push_back(self.buffer(payload));
    self.builder.sort(self.buffer(keys), moved, self.value(count), {descending != 0, self.value(keep)});
  });
}

lw_status lw_build_search(lw_builder* builder, lw_buffer buffer, lw_value first, lw_value count, lw_value x, int right,
                          lw_value* value) {
  return add_value(builder, value, [&](lw_builder& self) {
    const auto search = right != 0 ? &Buffer::search_right : &Buffer::search_left;
    return (self.buffer(buffer).*search)(self.value(first), self.value(count), self.value(x));
  });
}

lw_status lw_build_begin_if(lw_builder* builder, lw_value condition) {
  return add_statement(builder, [&](lw_builder& self) { self.builder.begin_if(self.value(condition)); });
}

lw_status lw_build_begin_else(lw_builder* builder) {
  return add_statement(builder, [](lw_builder& self) { self.builder.begin_else(); });
}

lw_status lw_build_end_if(lw_builder* builder) {
  return add_statement(builder, [](lw_builder& self) { self.builder.end_if(); });
}

lw_status lw_build_begin_else_value(lw_builder* builder, lw_value then_value) {
  return add_statement(builder, [&](lw_builder& self) { self.builder.begin_else(self.value(then_value)); });
}

lw_status lw_build_end_if_value(lw_builder* builder, lw_value else_value, lw_value* value) {
  return add_value(builder, value, [&](lw_builder& self) { return self.builder.end_if(self.value(else_value)); });
}
