// The exceptions that Polyad throws. Running out of memory is std::bad_alloc.
#pragma once

#include <stdexcept>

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

}  // namespace polyad
#pragma GCC visibility pop
