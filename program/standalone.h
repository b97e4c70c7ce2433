#pragma once

// A program for C, which links neither LLVM nor lanewise.

#include "program/compiled.h"
#include "program/weights.h"

namespace lanewise::program {

/// What the names of the program's C functions start with.
inline std::string prefix_of(const Program& program) { return "lwp_" + program.signature().name(); }

/// The positions of the parameters in the C function: the written buffers, and then the rest.
std::vector<std::size_t> c_order(const Program& program);

std::string c_header(const Program& program);

/// It defines the header's functions, and accepts only the weights of `layout`.
std::string c_object(const Program& program, const WeightsLayout& layout, const Options& options);

/// The kernels of such an object, if it is whole, and is the code that this CPU and `options` ask for.
std::optional<std::vector<KernelCall>> kernels_in(std::string_view object, const Program& program,
                                                  const Options& options);

}  // namespace lanewise::program
