// A kernel's warnings, from C.

#include "api/c/handles.h"

using namespace lanewise::api::c;

lw_status lw_kernel_warnings(const char** messages, size_t capacity, const lw_kernel* kernel, size_t* count) {
  return filling(messages, capacity, count, [&] {
    std::vector<const char*> all;
    for (const std::string& message : kernel_of(kernel).warnings()) all.push_back(message.c_str());
    return all;
  });
}
