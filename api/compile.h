#pragma once

#include <lanewise/lanewise.hpp>
#include "api/recipe.h"
#include "codegen/generate.h"

namespace lanewise::api {

/// Where compiled kernels are kept between processes.
std::string cache_folder();

/// The C++ for `kernel`, and the report on it.
codegen::Generated generate(const Kernel& kernel, const Recipe& recipe, std::string_view entry = "lanewise_entry");

/// Generated C++ without the comments that say how it was chosen, and without indentation.
std::string without_comments(const std::string& cpp);

/// For the calls that the recipe's own version declines, in order: one without hints and fixed sizes, if there are any,
/// and one that assumes nothing.
std::vector<Recipe> later_versions(const Kernel& kernel, const Recipe& recipe);

/// `lanewise::compile`, for any recipe.
CompiledKernel compile(const Kernel& kernel, const Recipe& recipe);

/// `CompiledKernel::call`, for a call that may hold `scratch_limit` bytes.
void call(const CompiledKernel& compiled, void* const* arguments, ThreadPool* pool, std::size_t scratch_limit);

}  // namespace lanewise::api
