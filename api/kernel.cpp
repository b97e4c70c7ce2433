#include "api/kernel.h"

#include <fmt/core.h>

#include "api/enumerations.h"
#include "api/errors.h"
#include "ir/analysis/proved_races.h"
#include "ir/parser.h"
#include "ir/suggest.h"

namespace lanewise {
namespace {

static_assert(static_cast<int>(Type::F8E5M2) == static_cast<int>(ir::Type::F8E5M2),
              "the two list the types in one order");

ir::Type inner_type(Type type) { return static_cast<ir::Type>(api::valid(type, Type::F8E5M2, "type")); }

ParameterKind kind_of(const ir::Param& param) {
  if (param.buffer == nullptr) {
    return param.variable->role == ir::Role::Size ? ParameterKind::Size : ParameterKind::Scalar;
  }
  if (param.buffer->kind == ir::BufferKind::In) return ParameterKind::In;
  return param.buffer->kind == ir::BufferKind::Out ? ParameterKind::Out : ParameterKind::InOut;
}

}  // namespace

Kernel api::publish(ir::Kernel kernel, std::shared_ptr<const SourceText> source) {
  auto state = std::make_shared<Kernel::State>(Kernel::State{.ir = std::move(kernel), .source = std::move(source)});
  for (const ir::Param& param : state->ir.params) {
    state->parameters.push_back({param.name(), kind_of(param), static_cast<Type>(param.type())});
  }
  for (const ir::Race& race : ir::order_racing_loops(state->ir)) {
    state->unmarked_loops.push_back(race.variable());
    state->warnings.push_back(fmt::format("{}: the loop over {} needs 'in order', and runs as if it had that: {}",
                                          ir::describe_location(state->ir.name, race.loop->location),
                                          ir::quoted(race.variable()->name),
                                          describe(race, "an element of " + ir::quoted(race.buffer->name))));
  }
  return Kernel(std::move(state));
}

std::size_t api::position_of(const Kernel& kernel, std::string_view parameter) {
  const std::vector<Parameter>& all = kernel.parameters();
  for (std::size_t position = 0; position < all.size(); ++position) {
    if (all[position].name == parameter) return position;
  }
  std::string names;
  for (const Parameter& each : all) names += (names.empty() ? "" : ", ") + each.name;
  throw UsageError(fmt::format("kernel '{}' has no parameter '{}'; it has {}", kernel.name(), parameter,
                               all.empty() ? "none" : names));
}

std::string_view version() { return LANEWISE_VERSION; }

std::string_view name_of(Type type) { return ir::name_of(inner_type(type)); }

int size_of(Type type) { return ir::size_of(inner_type(type)); }

const std::string& Kernel::name() const { return state_->ir.name; }

const std::vector<Parameter>& Kernel::parameters() const { return state_->parameters; }

const std::vector<std::string>& Kernel::warnings() const { return state_->warnings; }

Kernel Kernel::with_schedule(std::string_view text, std::string_view file_name) const {
  auto state = std::make_shared<State>(*state_);
  state->ir.schedule = api::with_public_errors([&] { return ir::parse_schedule(text, file_name); });
  return Kernel(std::move(state));
}

std::vector<Kernel> parse(std::string_view text, std::string_view file_name) {
  const auto source = std::make_shared<api::SourceText>(api::SourceText{std::string(file_name), std::string(text)});
  std::vector<Kernel> kernels;
  for (ir::Kernel& kernel : api::with_public_errors([&] { return ir::parse(text, file_name); })) {
    kernels.push_back(api::publish(std::move(kernel), source));
  }
  return kernels;
}

}  // namespace lanewise
