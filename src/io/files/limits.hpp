// The largest inputs that the readers accept. docs/inputs.md lists them for users.
#pragma once

#include <cstdint>

namespace polyad::limits {

inline constexpr std::int64_t columns = 100'000;
inline constexpr std::int64_t row_bytes = 16 << 20;

inline constexpr std::int64_t picture_side = 65'535;
inline constexpr std::int64_t picture_pixels = std::int64_t{1} << 28;
inline constexpr std::int64_t picture_set_bytes = std::int64_t{1} << 38;
inline constexpr int folder_depth = 32;

inline constexpr std::int64_t npy_header_bytes = 1 << 20;
inline constexpr std::int64_t model_header_bytes = 100'000'000;
inline constexpr std::int64_t json_values = 1'000'000;

/// Packed data may grow to this size freely, and beyond it by at most the ratio.
inline constexpr std::int64_t freely_unpacked_bytes = 256 << 20;
inline constexpr std::int64_t unpacking_ratio = 200;

}  // namespace polyad::limits
