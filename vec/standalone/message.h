#pragma once

// The text of a C entry point's error. It is the library's, put together without the C++ library.

#include "../runtime.h"
#include "processor.h"

namespace lanewise::standalone {

constexpr int kMessageBytes = 512;

/// `lw_aot_error` of the emitted header.
struct Error {
  char message[kMessageBytes];
};

/// Text on its way into an `Error`.
struct Message {
  char* text;
  int length;
};

/// What does not fit is dropped, and the text then ends in "..." after a whole UTF-8 character.
LANEWISE_ANY_CPU [[gnu::noinline, gnu::cold]] static inline void append(Message& message, const char* more) {
  if (message.length == kMessageBytes) return;
  while (*more != '\0' && message.length < kMessageBytes - 1) message.text[message.length++] = *more++;
  message.text[message.length] = '\0';
  if (*more == '\0') return;
  int cut = kMessageBytes - sizeof("...");
  while (cut > 0 && (message.text[cut] & 0xC0) == 0x80) --cut;
  __builtin_memcpy(message.text + cut, "...", sizeof("..."));
  message.length = kMessageBytes;
}

[[gnu::noinline, gnu::cold]] static inline void append_number(Message& message, long number) {
  char digits[sizeof("-9223372036854775808")];
  char* first = digits + sizeof(digits) - 1;
  *first = '\0';
  unsigned long rest = number < 0 ? 0UL - number : number;
  do {
    *--first = static_cast<char>('0' + rest % 10);
    rest /= 10;
  } while (rest != 0);
  if (number < 0) *--first = '-';
  append(message, first);
}

/// Moves `text` past `word`, if it starts with that.
static inline bool skip(const char*& text, const char* word) {
  const char* rest = text;
  while (*word != '\0') {
    if (*rest++ != *word++) return false;
  }
  text = rest;
  return true;
}

static inline void append_failure(Message& message, const vec::Failure& failure, long value, long limit) {
  append(message, ", ");
  append(message, failure.place);
  append(message, ": ");
  for (const char* rest = failure.cause; *rest != '\0';) {
    if (!failure.verbatim && skip(rest, "{value}")) {
      append_number(message, value);
    } else if (!failure.verbatim && skip(rest, "{limit}")) {
      append_number(message, limit);
    } else if (!failure.verbatim && skip(rest, "{{")) {
      append(message, "{");
    } else if (!failure.verbatim && skip(rest, "}}")) {
      append(message, "}");
    } else {
      const char letter[] = {*rest++, '\0'};
      append(message, letter);
    }
  }
}

/// Starts the message with the kernel's name.
LANEWISE_ANY_CPU static inline Message message_about(const char* kernel_name, Error& error) {
  Message message{error.message, 0};
  append(message, "kernel '");
  append(message, kernel_name);
  append(message, "'");
  return message;
}

LANEWISE_ANY_CPU [[gnu::noinline, gnu::cold]] static inline void report(const char* kernel_name, const char* problem,
                                                                        Error* error) {
  if (error == nullptr) return;
  Message message = message_about(kernel_name, *error);
  append(message, problem);
}

}  // namespace lanewise::standalone
