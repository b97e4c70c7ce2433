#pragma once

#include <string_view>

namespace lanewise::program {

/// What opens and runs a program in its object, as call.cpp does in the library. It follows the tables of
/// c_object.cpp, and builds on vec/standalone/entry.h.
constexpr std::string_view kStandaloneRuntime = R"(
namespace lanewise::standalone {

struct Array {
  void* data;
  int type;
  const long* shape;
  unsigned long rank;
};

struct Opened {
  const char* weights;
  // The memory of the last call's locals, with its length in front.
  long* spare;
};

LANEWISE_ANY_CPU static Message about_program(Error& error) {
  Message message{error.message, 0};
  append(message, "program '");
  append(message, kName);
  append(message, "'");
  return message;
}

LANEWISE_ANY_CPU static Outcome refuse(const char* problem, Error* error, Outcome outcome = kUsageError) {
  if (error == nullptr) return outcome;
  Message message = about_program(*error);
  append(message, problem);
  return outcome;
}

[[gnu::noinline]] static Outcome open_on_target(const char* weights, unsigned long bytes, Opened** result, Error* error) {
  if (weights == nullptr) return refuse(": the weights are a null pointer", error);
  for (unsigned long at = 0; at < sizeof(kHeader) - 1 && at < bytes; ++at) {
    if (weights[at] != kHeader[at]) return refuse(": the weights belong to another program", error);
  }
  if (bytes < kWeightBytes) return refuse(": the weights are cut off", error);
  if (reinterpret_cast<unsigned long>(weights) % 8 != 0) return refuse(": the weights are not aligned to 8 bytes", error);
  *result = static_cast<Opened*>(__builtin_malloc(sizeof(Opened)));
  if (*result == nullptr) return refuse(" needs more memory than the system has", error, kOutOfMemory);
  **result = {weights, nullptr};
  return kSuccess;
}

LANEWISE_ANY_CPU static Outcome open_program(const char* weights, unsigned long bytes, Opened** result, Error* error) {
  if (result == nullptr) return refuse(": the parameter for the result is null", error);
  *result = nullptr;
  return cpu_is_enough() ? open_on_target(weights, bytes, result, error) : refuse(kCpuComplaint, error, kUnsupportedCpu);
}

LANEWISE_ANY_CPU static void close_program(Opened* program) {
  if (program != nullptr) __builtin_free(program->spare);
  __builtin_free(program);
}

static void append_shape(Message& message, int type, const long* shape, unsigned long rank) {
  append(message, type >= 0 && type < kTypeCount ? kTypeNames[type] : "?");
  append(message, "[");
  for (unsigned long axis = 0; axis < rank && axis < 64; ++axis) {
    if (axis > 0) append(message, ", ");
    append_number(message, shape[axis]);
  }
  append(message, "]");
}

// As in the library, a buffer with one extent takes any shape of that length.
static bool has_shape(const Array& array, const long* shape, unsigned long rank) {
  if (rank == 1) {
    long length = 1;
    for (unsigned long axis = 0; axis < array.rank; ++axis) {
      if (array.shape[axis] < 0 || __builtin_mul_overflow(length, array.shape[axis], &length)) return false;
    }
    return length == shape[0];
  }
  for (unsigned long axis = 0; axis < rank && array.rank == rank; ++axis) {
    if (array.shape[axis] != shape[axis]) return false;
  }
  return array.rank == rank;
}

// Replaces each array among the parameters by its data.
static Outcome check_arrays(void** parameters, const long* numbers, Error* error) {
  unsigned long ends[kBufferCount + 1];
  for (int at = 0; at < kBufferCount; ++at) {
    const BufferRow& buffer = kBuffers[at];
    const Array* array = static_cast<const Array*>(parameters[buffer.position]);
    const auto fail = [&](const char* problem, const long* wanted = nullptr) {
      if (error == nullptr) return kUsageError;
      Message message = about_program(*error);
      append(message, ": '");
      append(message, buffer.name);
      append(message, problem);
      if (wanted == nullptr) return kUsageError;
      append_shape(message, buffer.type, wanted, buffer.rank);
      append(message, ", but is ");
      append_shape(message, array->type, array->shape, array->rank);
      return kUsageError;
    };
    if (array == nullptr || (array->shape == nullptr && array->rank > 0)) return fail("' or its shape is a null pointer");
    long shape[64];
    unsigned long bytes = buffer.element_bytes;
    for (int axis = 0; axis < buffer.rank; ++axis) bytes *= shape[axis] = numbers[kExtents[buffer.first_extent + axis]];
    if (array->type != buffer.type || !has_shape(*array, shape, buffer.rank)) return fail("' must be ", shape);
    const auto begin = reinterpret_cast<unsigned long>(array->data);
    if (bytes > 0 && begin == 0) return fail("' is a null pointer");
    if (bytes > 0 && begin % buffer.element_bytes != 0) return fail("' is not aligned for its type");
    parameters[buffer.position] = array->data;
    ends[at] = begin + bytes;
    for (int other = 0; other < at && bytes > 0; ++other) {
      const auto start = reinterpret_cast<unsigned long>(parameters[kBuffers[other].position]);
      const bool overlaps = start < ends[other] && start < ends[at] && begin < ends[other];
      if (overlaps && (buffer.is_written || kBuffers[other].is_written)) return fail("' overlaps an array, and one is written");
    }
  }
  return kSuccess;
}

// The rows of kPlan are: position, bytes, how many locals it rests on, and for each its position and bytes.
static long place(const long* numbers, long* offsets) {
  long total = 0;
  const int* row = kPlan;
  for (int local = 0; local < kLocalCount; ++local) {
    long offset = 0;
    for (const int* below = row + 3; below < row + 3 + 2 * row[2]; below += 2) {
      if (offset < offsets[below[0]] + numbers[below[1]]) offset = offsets[below[0]] + numbers[below[1]];
    }
    offsets[row[0]] = offset;
    if (total < offset + numbers[row[1]]) total = offset + numbers[row[1]];
    row += 3 + 2 * row[2];
  }
  return total;
}

// The rows of kSteps are: kernel, how many arguments it has, and for each its kind and position.
[[gnu::noinline]] static Outcome run_program(void** parameters, Opened* program, const Pool* pool, Error* error) {
  if (program == nullptr) return refuse(" is not open", error);
  if (pool != nullptr && (pool->threads < 1 || (pool->threads > 1 && pool->parallel_for == nullptr)))
    return refuse(" needs a pool of 1 thread, or of more and with a parallel_for", error);
  long numbers[kNumberCount + 1];
  long offsets[kLocalCount + 1];
  parameters[kParameterCount] = numbers;
  if (Error cause; run(kNumbers, parameters, nullptr, &cause) != kSuccess) {
    const char* rest = cause.message;
    if (skip(rest, "kernel '") && skip(rest, kName) && skip(rest, "'")) return refuse(rest, error);
    return refuse(": the sizes are refused", error);
  }
  if (const Outcome outcome = check_arrays(parameters, numbers, error); outcome != kSuccess) return outcome;

  const long bytes = place(numbers, offsets);
  long* memory = __atomic_exchange_n(&program->spare, nullptr, __ATOMIC_ACQ_REL);
  if (memory == nullptr || *memory < bytes) {
    __builtin_free(memory);
    memory = static_cast<long*>(__builtin_malloc(bytes + kScratchAlignment));
    if (memory == nullptr) return refuse(" needs more memory than the system has", error, kOutOfMemory);
    *memory = bytes;
  }
  char* locals = reinterpret_cast<char*>(memory) + kScratchAlignment - reinterpret_cast<unsigned long>(memory) % kScratchAlignment;

  Outcome outcome = kSuccess;
  const int* row = kSteps;
  for (int step = 0; step < kStepCount && outcome == kSuccess; ++step, row += 2 + 2 * row[1]) {
    void* arguments[kMostArguments + 1];
    for (int at = 0; at < row[1]; ++at) {
      const int kind = row[2 + 2 * at];
      const int position = row[3 + 2 * at];
      arguments[at] = kind == 0   ? parameters[position]
                      : kind == 1 ? const_cast<char*>(program->weights) + kWeightOffsets[position]
                      : kind == 2 ? static_cast<void*>(locals + offsets[position])
                                  : numbers + position;
    }
    outcome = run(kKernels[row[0]], arguments, pool, error);
  }
  __builtin_free(__atomic_exchange_n(&program->spare, memory, __ATOMIC_ACQ_REL));
  return outcome;
}

}  // namespace lanewise::standalone
)";

}  // namespace lanewise::program
