#pragma once

#include <lanewise/lanewise.hpp>
#include "ir/kernel.h"

namespace lanewise {
namespace api {

/// What was parsed, which may hold several kernels.
struct SourceText {
  std::string file_name;
  std::string text;
};

}  // namespace api

/// Threads share this, so nothing may add to the `Context` of `ir`: the passes work on a `clone`.
struct Kernel::State {
  ir::Kernel ir;
  std::vector<Parameter> parameters;
  std::shared_ptr<const api::SourceText> source;  ///< Null for a kernel that was built.
  std::vector<std::string> warnings;
  std::vector<ir::Expr> unmarked_loops;  ///< The variables of those that are ordered only since they would race.
};

namespace api {

/// The public face of a verified kernel, whose `Context` nothing else may use afterwards. It orders the loops that
/// provably race.
Kernel publish(ir::Kernel kernel, std::shared_ptr<const SourceText> source = nullptr);

/// Throws a `UsageError` if there is no such parameter.
std::size_t position_of(const Kernel& kernel, std::string_view parameter);

}  // namespace api
}  // namespace lanewise
