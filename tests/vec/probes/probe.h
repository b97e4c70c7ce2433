#pragma once

// A probe is one operation of the library on one type, behind a signature that is the same for all. So the tests
// themselves need no templates, and are compiled once for every target.

#include "vec/types.h"

namespace lanewise::vec::test {

using detail::Kind;

struct Type {
  Kind kind;
  int bits;
  /// The bits of a float's exponent.
  int exponent_bits;
};

template <class T>
inline constexpr Type kTypeOf = {kKindOf<T>, kBitsOf<T>, sizeof(T) == 8 ? 11 : (kIsSame<T, f16> ? 5 : 8)};

enum class Family { kElementwise, kDivider, kMemory, kWindow, kTile, kShuffle, kReduction };

/// Each array has an element for each lane, unless the probe says otherwise. A `bool` is a byte.
struct Call {
  const void* a;
  const void* b;
  const void* c;
  const u8* mask;
  void* out;
  i64 count;
};

struct Probe {
  Family family;
  const char* name;
  Type in;
  Type out;
  void (*run)(const Call& call);
  /// A number that was compiled in, or 0: a divisor, a count of lanes, a table's length, the bits of an index.
  i64 constant = 0;
};

/// A module's `lanewise_list_probes` gives each of its probes to this.
using Sink = void (*)(const Probe& probe);

}  // namespace lanewise::vec::test
