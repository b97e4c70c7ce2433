#pragma once

// The one header that an emitted kernel includes.

#include "arg_reduce.h"
#include "arithmetic.h"
#include "cast.h"
#include "divide.h"
#include "divider.h"
#include "failure.h"
#include "gather.h"
#include "math/math.h"
#include "memory.h"
#include "parallel.h"
#include "permute.h"
#include "random.h"
#include "reduce.h"
#include "rounding.h"
#include "runtime.h"
#include "scratch.h"
#include "shuffle.h"
#include "vec.h"
#include "welford.h"
#include "window.h"
