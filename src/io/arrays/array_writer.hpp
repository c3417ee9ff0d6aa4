// Writing NPY arrays and PNG pictures. Each file is replaced atomically.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "polyad/files.hpp"
#include "polyad/images.hpp"

namespace polyad {

/// The tensor's values as bytes. The view is valid while a handle to the tensor lives.
std::string_view bytes_of(const Tensor& values);

void write_npy(const std::string& path, const Shape& shape, std::span<const std::uint8_t> values);

/// The pixels have the shape (height, width, channels), with 1 to 4 channels.
void write_png(const std::string& path, std::int64_t height, std::int64_t width,
               std::int64_t channels, std::span<const std::uint8_t> pixels);
std::string encode_png(std::int64_t height, std::int64_t width, std::int64_t channels,
                       std::span<const std::uint8_t> pixels);

}  // namespace polyad
