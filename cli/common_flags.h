#pragma once

#include "cli/flags.h"

namespace lanewise::cli {

inline const Choices<Target> kTargets = {{"native", Target::Native},
                                         {"sse4.2", Target::Sse42},
                                         {"avx2", Target::Avx2},
                                         {"avx512", Target::Avx512},
                                         {"neon", Target::Neon}};
inline const Choices<Vectorize> kVectorizeModes = {
    {"auto", Vectorize::Auto}, {"always", Vectorize::Always}, {"never", Vectorize::Never}};
inline const Choices<Bounds> kBoundsModes = {{"checked", Bounds::Checked}, {"trusted", Bounds::Trusted}};

void declare_compile_options(Flags& flags, Request& request);
/// `--arg`.
void declare_arguments(Flags& flags, std::vector<Assignment>& arguments);

}  // namespace lanewise::cli
