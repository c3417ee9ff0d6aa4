// The raw bytes behind the public write_npy() and write_png().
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

/// The pixels have the shape (height, width, channels), with 1 to 4 channels.
std::string encode_png(std::int64_t height, std::int64_t width, std::int64_t channels,
                       std::span<const std::uint8_t> pixels);

}  // namespace polyad
