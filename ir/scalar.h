#pragma once

#include "ir/type.h"

namespace lanewise::ir {

/// The exact value of a float of any type.
double decode_float(Type type, Bits bits);
/// The nearest float of any type. As in a cast, the storage types are reached through `f32`.
Bits encode_float(Type type, double value);

/// A cast, as the IR defines it.
Bits convert(Type from, Type to, Bits bits);

/// The value at `address`, where a `bool` is any byte.
Bits read_scalar(Type type, const void* address);
void write_scalar(Type type, void* address, Bits bits);

}  // namespace lanewise::ir
