#pragma once

// The one header that an emitted kernel includes.

#include "parallel.h"
#include "runtime.h"
#include "scratch.h"
#include "vec.h"
