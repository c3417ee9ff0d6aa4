// Telling what a file is from its first bytes, so that a wrong one is refused by name.
#pragma once

#include <string_view>

namespace polyad {

/// Such as "a WebP picture" or "a Parquet file". Empty for text, and for anything unknown.
std::string_view describe_file(std::string_view bytes);

/// Whether a name ends as pictures' names do, in formats that can be read or not.
bool has_picture_extension(std::string_view name);

bool is_safetensors(std::string_view bytes);

}  // namespace polyad
