#pragma once

#include "program/program.h"

namespace lanewise::program {

/// Whether `path` is a folder with a program's text.
bool is_saved_program(const std::filesystem::path& path);

/// Only the text of a saved program. Throws a `UsageError` if it cannot be read.
Program read_program(const std::filesystem::path& folder);

/// Throws the `UsageError` that `save_program` would for this destination, before work is done in vain.
void require_destination(const std::filesystem::path& folder);

}  // namespace lanewise::program
