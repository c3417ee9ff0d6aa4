// The exceptions that Polyad throws. Running out of memory is std::bad_alloc.
#pragma once

#include <new>
#include <stdexcept>
#include <string>

#pragma GCC visibility push(default)
namespace polyad {

/// Any failure. The message names the op and the shapes, or the file, row and column.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A wrong call or bad input: something that the caller can put right.
class InputError : public Error {
 public:
  using Error::Error;
};

/// The device's memory, rather than the host's, has run out.
class DeviceFull : public std::bad_alloc {
 public:
  // NOLINTNEXTLINE(bugprone-throw-keyword-missing)
  explicit DeviceFull(const std::string& message) : message_(message) {}
  const char* what() const noexcept override { return message_.what(); }

 private:
  std::runtime_error message_;  // Unlike a string, it is copied without throwing.
};

}  // namespace polyad
#pragma GCC visibility pop
