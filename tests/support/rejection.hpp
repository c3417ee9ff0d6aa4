// Checking that a wrong call is refused with a useful message.
#pragma once

#include <initializer_list>
#include <string>

#include "polyad/error.hpp"

namespace polyad::testing {

/// "fine" if `call` throws an InputError whose message has all the words, else what went wrong.
template <class Call>
std::string rejection_verdict(const Call& call, std::initializer_list<const char*> words) {
  try {
    call();
  } catch (const InputError& error) {
    const std::string message = error.what();
    for (const char* word : words) {
      if (message.find(word) == std::string::npos) return "no '" + (word + ("' in: " + message));
    }
    return "fine";
  }
  return "accepted";
}

}  // namespace polyad::testing

/// For example `CHECK_REJECTS(matmul(a, b), "matmul", "[2, 3]")`.
#define CHECK_REJECTS(call, ...)                                                                 \
  CHECK(::polyad::testing::rejection_verdict([&] { static_cast<void>(call); }, {__VA_ARGS__}) == \
        "fine")
