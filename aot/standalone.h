#pragma once

// Kernels as files for a program that links neither LLVM nor lanewise.

#include "aot/signature.h"
#include "api/recipe.h"

namespace lanewise::aot {

/// A C99 header that declares the entry points. It is the same for every target.
std::string c_header(std::span<const Signature> signatures);

/// An ELF object that defines them.
std::string c_object(std::span<const Signature> signatures, const Options& options);

/// The C++ that the object is compiled from, for the user's own compiler.
std::string c_source(std::span<const Signature> signatures, const Options& options);

/// `cpp`, which was generated for `kernels`, with all that another compiler than the built-in one needs around it.
std::string for_any_compiler(std::string_view cpp, std::span<const Kernel> kernels, const api::Recipe& recipe);

/// The flags for that compiler, but for the include path.
std::string compiler_flags(const api::Recipe& recipe);

}  // namespace lanewise::aot
