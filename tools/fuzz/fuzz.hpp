// What the fuzzing targets share. A reader may refuse its input, but only with an InputError.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "io/files/inflate.hpp"
#include "polyad/error.hpp"
#include "polyad/files.hpp"

namespace polyad::fuzz {

inline void expect(bool condition) {
  if (!condition) std::abort();
}

template <class Read>
void attempt(const Read& read) {
  try {
    read();
  } catch (const InputError& error) {
    expect(*error.what() != 0);
  }
}

/// Views libFuzzer's own buffer, where AddressSanitizer sees any read past the end.
inline Bytes input(const std::uint8_t* data, std::size_t size) {
  Bytes bytes{as_text(std::span(data, size))};
  if (is_gzip(bytes.view)) attempt([&] { bytes = gunzip(bytes.view, "input"); });
  return bytes;
}

}  // namespace polyad::fuzz
