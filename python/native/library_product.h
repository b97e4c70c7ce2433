#pragma once

#include <lanewise/program.hpp>

namespace lanewise::python {

/// The addresses of functions of PyTorch's stable C interface, by their names.
using TorchFunctions = std::map<std::string, std::uintptr_t, std::less<>>;

/// PyTorch's matrix product `name`, such as "addmm", as an outside function that needs no GIL.
///
/// Its arguments are the result, the operands, and for three operands `beta` and `alpha` as `f64`. A tensor is its
/// buffer and then, as `i64`: PyTorch's number for its type, its offset, its rank, its sizes and its strides.
OutsideFunction library_product(const std::string& name, const TorchFunctions& functions);

}  // namespace lanewise::python
