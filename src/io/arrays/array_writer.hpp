// Writing NPY arrays and PNG pictures. Each file is replaced atomically.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "polyad/tensor.hpp"

namespace polyad {

/// Valid while a handle to the tensor lives.
std::string_view bytes_of(const Tensor& values);

void write_npy(const std::string& path, const Tensor& values);
void write_npy(const std::string& path, const Shape& shape, std::span<const std::uint8_t> values);
/// What precedes the row-major values, for streaming to an AtomicFile. `type` is such as "<f8".
std::string npy_header(std::string_view type, const Shape& shape);

/// The pixels have the shape (height, width, channels), with 1 to 4 channels.
void write_png(const std::string& path, std::int64_t height, std::int64_t width,
               std::int64_t channels, std::span<const std::uint8_t> pixels);
std::string encode_png(std::int64_t height, std::int64_t width, std::int64_t channels,
                       std::span<const std::uint8_t> pixels);

}  // namespace polyad
