#include "ir/builder.h"

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "ir/error.h"
#include "ir/printer.h"
#include "python/native/bindings.h"

namespace nb = nanobind;

namespace lanewise::python {
namespace {

using ir::Builder;
using ir::Expr;
using Values = std::vector<Expr>;

/// The builder owns its values and buffers, so each keeps it alive.
constexpr auto kOwnedByBuilder = nb::rv_policy::reference_internal;

ir::Type type_from(std::string_view name) {
  if (const auto type = ir::type_named(name)) return *type;
  throw ir::Error("'" + std::string(name) + "' is not a type");
}

ir::Operands operands(const Values& values) { return {values.begin(), values.end()}; }

template <class Number>
Expr constant(Builder& self, std::string_view type, Number number) {
  return self.cast(type_from(type), number);
}

Expr scalar(Builder& self, const std::string& name, std::string_view type) {
  return self.scalar(name, type_from(type));
}

const ir::Buffer* buffer(Builder& self, const std::string& name, std::string_view type, ir::BufferKind kind,
                         Expr length) {
  return self.buffer(name, type_from(type), kind, {length});
}

Expr call(Builder& self, std::string_view name, const Values& values) { return self.call(name, operands(values)); }

Values reduce(Builder& self, std::string_view name, const Values& values) {
  return self.reduce(name, operands(values));
}

Expr load(Builder& self, const ir::Buffer& from, Expr offset) { return self.load(&from, {offset}); }

void store(Builder& self, const ir::Buffer& to, Expr offset, Expr value) { self.store(&to, {offset}, value); }

void store_add(Builder& self, const ir::Buffer& to, Expr offset, Expr value) { self.store_add(&to, {offset}, value); }

Expr begin_for(Builder& self, const std::string& name, Expr end) { return self.begin_for(name, 0, end); }

Expr begin_for_from(Builder& self, const std::string& name, Expr begin, Expr end) {
  return self.begin_for(name, begin, end);
}

const ir::Buffer* variable(Builder& self, const std::string& name, Expr value) { return self.variable(name, value); }

Expr scan(Builder& self, std::string_view name, Expr value) { return self.scan(name, value); }

Values begin_scan(Builder& self, const Values& values, const Values& identities) {
  return self.begin_scan(operands(values), operands(identities));
}

Values end_scan(Builder& self, const Values& combined) { return self.end_scan(operands(combined)); }

void sort(Builder& self, const ir::Buffer& keys, const std::vector<const ir::Buffer*>& payloads, Expr count,
          bool descending, std::optional<Expr> keep) {
  self.sort(&keys, payloads, count, descending, keep);
}

Expr search(Builder& self, const ir::Buffer& buffer, Expr first, Expr count, Expr value, bool right) {
  return self.search(&buffer, first, count, value, right);
}

Expr add_range(Builder& self, const std::string& name, Expr end) { return self.add_range(name, 0, end); }

}  // namespace

void bind_builder(nb::module_& module) {
  nb::class_<ir::Node>(module, "Value")
      .def_prop_ro("type", [](const ir::Node& self) { return ir::name_of(self.type); })
      .def_prop_ro("as_integer", &ir::as_integer)
      .def_prop_ro("as_float", &ir::as_float);
  nb::class_<ir::Buffer>(module, "Buffer").def_prop_ro("type", [](const ir::Buffer& self) {
    return ir::name_of(self.type);
  });
  nb::enum_<ir::BufferKind>(module, "BufferKind")
      .value("IN", ir::BufferKind::In)
      .value("OUT", ir::BufferKind::Out)
      .value("INOUT", ir::BufferKind::InOut)
      .value("LOCAL", ir::BufferKind::Local);

  nb::class_<Builder>(module, "Builder")
      .def(nb::init<std::string>())
      .def("size", &Builder::size, kOwnedByBuilder)
      .def("scalar", &scalar, kOwnedByBuilder)
      .def("buffer", &buffer, kOwnedByBuilder)
      .def("constant", &constant<bool>, kOwnedByBuilder)
      .def("constant", &constant<std::int64_t>, kOwnedByBuilder)
      .def("constant", &constant<std::uint64_t>, kOwnedByBuilder)
      .def("constant", &constant<double>, kOwnedByBuilder)
      .def("call", &call, kOwnedByBuilder)
      .def("load", &load, kOwnedByBuilder)
      .def("store", &store)
      .def("store_add", &store_add)
      .def("check", [](Builder& self, Expr condition, const std::string& message) { self.check(condition, message); })
      .def("begin_for", &begin_for, kOwnedByBuilder)
      .def("begin_for", &begin_for_from, kOwnedByBuilder)
      .def("in_order", &Builder::in_order)
      .def("break_if", [](Builder& self, Expr condition) { self.break_if(condition); })
      .def("variable", &variable, kOwnedByBuilder)
      .def("read", &Builder::read, kOwnedByBuilder)
      .def("assign", [](Builder& self, const ir::Buffer& to, Expr value) { self.assign(&to, value); })
      .def("scan", &scan, kOwnedByBuilder)
      .def("begin_scan", &begin_scan, kOwnedByBuilder)
      .def("end_scan", &end_scan, kOwnedByBuilder)
      .def("sort", &sort, nb::arg("keys"), nb::arg("payloads"), nb::arg("count"), nb::arg("descending"),
           nb::arg("keep") = nb::none())
      .def("search", &search, nb::arg("buffer"), nb::arg("first"), nb::arg("count"), nb::arg("value"), nb::arg("right"),
           kOwnedByBuilder)
      .def("add_range", &add_range, kOwnedByBuilder)
      .def("reduce", &reduce, kOwnedByBuilder)
      .def("end_for", &Builder::end_for)
      .def("begin_if", [](Builder& self, Expr condition) { self.begin_if(condition); })
      .def("begin_else", [](Builder& self, Expr then_value) { self.begin_else(then_value); })
      .def(
          "end_if", [](Builder& self, Expr else_value) { return self.end_if(else_value); }, kOwnedByBuilder)
      .def("end_if", [](Builder& self) { self.end_if(); })
      .def("finish", [](Builder& self) { return ir::print(self.finish()); });
}

}  // namespace lanewise::python
