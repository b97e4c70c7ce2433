#pragma once

// The C++ interface, under the name by which programs that embed the source tree may include it.

#include <lanewise/lanewise.hpp>
