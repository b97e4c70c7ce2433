#pragma once

// What each operation should give, in plain C++ that shares nothing with the library.

#include <optional>
#include <random>
#include <string_view>
#include <vector>

#include "tests/vec/probes/probe.h"

namespace lanewise::vec::test {

using Bits = u64;
/// Holds every value of every type exactly.
using Real = long double;

inline bool is_float(Type type) { return type.kind == Kind::kFloat || type.kind == Kind::kHalf; }

Real value_of(Type type, Bits bits);
/// Rounds to a float type, or wraps into an integer type.
Bits bits_of(Type type, Real value);
/// Equal bits, or both NaN.
bool same(Type type, Bits a, Bits b);

/// Empty where the result is unspecified.
std::optional<Bits> expected(std::string_view operation, Type in, Type out, Bits a, Bits b = 0, Bits c = 0);

/// The values at which operations on `type`, and casts from it, change their behaviour.
std::vector<Bits> edge_values(Type type);
/// A value of about `magnitude_bits` bits. At 64, every bit pattern is possible.
Bits random_value(Type type, int magnitude_bits, std::mt19937_64& random);

}  // namespace lanewise::vec::test
