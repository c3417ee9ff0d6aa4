// What reading and writing share at the level of the operating system's files.
#pragma once

#include <string>
#include <string_view>

#include "polyad/files.hpp"

namespace polyad {

/// What errno says, such as "No such file or directory".
std::string system_reason();

/// Throws Error, naming `name`, if the disk is full or the write fails otherwise.
void write_all(int descriptor, std::string_view bytes, std::string_view name);

/// The mapping outlives the descriptor. `size` is not 0.
Bytes map_file(int descriptor, std::size_t size, std::string_view name);

}  // namespace polyad
