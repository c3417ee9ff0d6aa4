// Unsigned integers in the byte orders that file formats use.
#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

#include "polyad/require.hpp"

namespace polyad {

static_assert(std::endian::native == std::endian::little, "Polyad needs a little-endian CPU");

/// Reads fields at offsets that come from the file itself, and so may lie outside it.
struct FieldReader {
  std::string_view bytes;
  std::string_view source;
  bool big_endian = false;

  bool holds(std::uint64_t offset, std::uint64_t size) const {
    return offset <= bytes.size() && size <= bytes.size() - offset;
  }

  std::string_view slice(std::uint64_t offset, std::uint64_t size) const {
    require(holds(offset, size), source, " is cut short or damaged: it has ", bytes.size(),
            " bytes, but should hold ", size, " from byte ", offset);
    return bytes.substr(offset, size);
  }

  std::uint64_t integer(std::uint64_t offset, std::size_t size) const {
    const std::string_view field = slice(offset, size);
    std::uint64_t value = 0;
    for (std::size_t i = 0; i < size; ++i) {
      value = value << 8 | static_cast<unsigned char>(field[big_endian ? i : size - 1 - i]);
    }
    return value;
  }
};

inline void append_little_endian(std::string& bytes, std::uint64_t value, int size) {
  for (int i = 0; i < size; ++i) bytes += static_cast<char>(value >> (8 * i));
}

}  // namespace polyad
