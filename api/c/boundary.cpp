#include "api/c/boundary.h"

#include <array>
#include <new>

#include "api/targets.h"
#include "runtime/invoke.h"

namespace lanewise::api::c {
namespace {

/// Has no destructor, so a host may still call lanewise, and fail, while its thread ends.
struct LastError {
  std::array<char, 2048> message;
  int line;
  int column;
};

thread_local LastError last_error;

/// "lw_parse" of "lw_status lw_parse(const char*, ...)".
std::string_view name_in(std::string_view signature) {
  signature = signature.substr(0, signature.find('('));
  return signature.substr(signature.rfind(' ') + 1);
}

/// Allocates nothing, since memory may be what ran out. A long message is cut between two characters.
lw_status keep(lw_status status, std::initializer_list<std::string_view> parts) {
  constexpr std::string_view kCut = "...";
  auto& message = last_error.message;
  std::size_t length = 0;
  for (const std::string_view part : parts) length += part.copy(message.data() + length, message.size() - length);
  if (length == message.size()) {
    length -= kCut.size() + 1;
    while (length > 0 && (static_cast<unsigned char>(message[length]) & 0xC0U) == 0x80U) --length;
    length += kCut.copy(&message[length], kCut.size());
  }
  message[length] = '\0';
  return status;
}

}  // namespace

lw_status record_failure(const std::source_location& function) noexcept {
  const std::string_view name = name_in(function.function_name());
  last_error.line = last_error.column = 0;
  try {
    throw;
  } catch (const SourceError& error) {
    last_error.line = error.line();
    last_error.column = error.column();
    return keep(LW_SOURCE_ERROR, {error.what()});
  } catch (const BadCall& error) {
    return keep(LW_USAGE_ERROR, {name, ": ", error.what()});
  } catch (const CpuError& error) {
    return keep(LW_UNSUPPORTED_CPU, {error.what()});
  } catch (const UsageError& error) {
    return keep(LW_USAGE_ERROR, {error.what()});
  } catch (const runtime::ScratchError& error) {
    return keep(LW_OUT_OF_MEMORY, {error.what()});
  } catch (const RunError& error) {
    return keep(LW_RUN_ERROR, {error.what()});
  } catch (const std::bad_alloc&) {
    return keep(LW_OUT_OF_MEMORY, {name, ": out of memory"});
  } catch (const std::exception& error) {
    return keep(LW_INTERNAL_ERROR, {name, ": ", error.what()});
  } catch (...) {
    return keep(LW_INTERNAL_ERROR, {name, ": an unknown exception"});
  }
}

void refuse_null(std::string_view name) { throw BadCall(std::string(name) + " is null"); }

void refuse_choice(std::string_view name, std::int32_t value) {
  throw BadCall(std::to_string(value) + " is not a valid " + std::string(name));
}

void refuse_capacity(std::size_t capacity, std::size_t needed) {
  throw BadCall("the buffer must have room for " + std::to_string(needed) + ", not " + std::to_string(capacity));
}

}  // namespace lanewise::api::c

const char* lw_last_error() { return lanewise::api::c::last_error.message.data(); }

int lw_last_error_line() { return lanewise::api::c::last_error.line; }

int lw_last_error_column() { return lanewise::api::c::last_error.column; }
