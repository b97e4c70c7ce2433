#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "ir/stmt.h"

namespace lanewise::ir {

/// What the library throws. `what()` is a finished message.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A kernel breaks the rules of the IR.
class SourceError : public Error {
 public:
  /// In text: "file:line:column: error: cause", the line, and a caret. Lines and columns (in bytes) count from 1.
  SourceError(std::string file, int line, int column, std::string line_text, std::string cause);
  /// In a kernel that has no text: "kernel 'name', at label: error: cause".
  SourceError(std::string_view kernel_name, const Location& location, std::string cause);

  const std::string& file() const { return file_; }
  int line() const { return line_; }
  int column() const { return column_; }
  const std::string& line_text() const { return line_text_; }
  const std::string& label() const { return label_; }
  const std::string& cause() const { return cause_; }

 private:
  std::string file_;
  int line_ = 0;
  int column_ = 0;
  std::string line_text_;
  std::string label_;
  std::string cause_;
};

/// A fault of lanewise itself.
class InternalError : public Error {
 public:
  explicit InternalError(const std::string& problem) : Error("internal error: " + problem) {}
};

/// "kernel 'name', at label", or "kernel 'name', line 3", or "kernel 'name'".
std::string describe_location(std::string_view kernel_name, const Location& location);

}  // namespace lanewise::ir
