// Making sure that all ranks read the same input. polyad/inputs.hpp declares read_common_file().
#pragma once

#include <cstdint>
#include <string>

#include "polyad/inputs.hpp"

namespace polyad {

/// A hash of the file's contents, which are not kept in memory. 0 if it cannot be opened.
std::uint64_t file_digest(const std::string& path);

}  // namespace polyad
