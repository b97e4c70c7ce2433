#pragma once

// Kernels as files for a program that links neither LLVM nor lanewise.

#include <functional>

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

/// No compiler is at hand when an unusual size turns up, so a kernel that assumes anything comes in all its versions.
struct Versions {
  std::string cpp;
  /// Static functions in `lanewise::vec`. `general` takes the calls that `usual` declines, or is empty.
  std::string usual;
  std::string general;
};

/// The functions' names end in `stem`.
Versions versions_of(const Kernel& kernel, const api::Recipe& recipe, const std::string& stem);

/// An ELF object of the C++ that `write_cpp` gives for the recipe of such an object.
std::string object_of(const Options& options, const std::function<std::string(const api::Recipe&)>& write_cpp);

/// A C header: the comment `about`, the types that all entry points share, and the `declarations`.
std::string header_of(std::string_view about, std::string_view declarations);

/// A parameter as in `.loop` text.
std::string declaration_of(const Kernel& kernel, std::size_t position);

/// The type in C++ that is passed as the header's type is.
std::string passed_type(const Parameter& parameter);

/// The flags for that compiler, but for the include path.
std::string compiler_flags(const api::Recipe& recipe);

}  // namespace lanewise::aot
