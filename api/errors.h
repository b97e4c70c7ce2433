#pragma once

#include <lanewise/lanewise.hpp>
#include "ir/error.h"
#include "jit/error.h"

namespace lanewise::api {

/// Calls `work`, and turns what the inner layers throw into the public errors.
template <class Work>
auto with_public_errors(Work work) {
  try {
    return work();
  } catch (const ir::SourceError& error) {
    throw SourceError(error.what(), error.line(), error.column());
  } catch (const ir::Error& error) {
    throw Error(error.what());
  } catch (const jit::Error& error) {
    throw Error(std::string("internal error: ") + error.what());
  }
}

}  // namespace lanewise::api
