#pragma once

// Defines the math functions, for a file that began with prologue.h. It comes after the kernels, so that the macros of
// the system's headers cannot meet the user's names.

// The user's warning flags are not meant for xsimd.
#pragma GCC system_header

#include "../math/definitions.cpp"  // NOLINT(bugprone-suspicious-include)
