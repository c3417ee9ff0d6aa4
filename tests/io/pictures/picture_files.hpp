// Small picture files, written byte by byte.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "io/files/inflate.hpp"

namespace polyad::testing {

inline std::string big_endian(std::uint64_t value, int size) {
  std::string bytes;
  while (size-- > 0) bytes += static_cast<char>(value >> (8 * size));
  return bytes;
}

inline std::string png_chunk(const std::string& type, const std::string& data) {
  return big_endian(data.size(), 4) + type + data + big_endian(checksum(type + data), 4);
}

/// One row of pixels, with 8 or 16 bits a value. `chunks` come before the pixels.
inline std::string png_row(int bits, int channels, const std::vector<int>& values,
                           const std::string& chunks = "") {
  std::string row(1, 0);
  for (const int value : values) row += big_endian(value, bits / 8);
  std::uint32_t low = 1, high = 0;  // The halves of the Adler checksum.
  for (const char byte : row) {
    low = (low + static_cast<unsigned char>(byte)) % 65521;
    high = (high + low) % 65521;
  }
  std::string stored = "\x78\1\1";
  for (const std::size_t size : {row.size(), ~row.size()})
    stored += big_endian(size, 1) + big_endian(size >> 8, 1);
  const int type = (channels >= 3 ? 2 : 0) + (channels % 2 == 0 ? 4 : 0);
  return "\x89PNG\r\n\x1A\n" +
         png_chunk("IHDR", big_endian(values.size() / channels, 4) + big_endian(1, 4) +
                               big_endian(bits, 1) + big_endian(type, 1) + big_endian(0, 3)) +
         chunks + png_chunk("IDAT", stored + row + big_endian(high << 16 | low, 4)) +
         png_chunk("IEND", "");
}

}  // namespace polyad::testing
