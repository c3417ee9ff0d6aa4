// Input that all ranks must see alike.
#pragma once

#include <cstdint>
#include <string>

#include "polyad/files.hpp"
#include "polyad/ranks.hpp"

namespace polyad {

/// read_file on every rank. Throws InputError if their files differ. Standard input or a pipe is
/// read by rank 0, which passes it on. Collective.
Bytes read_common_file(const std::string& path, const Ranks& ranks);

/// A hash of the file's contents, which are not kept in memory. 0 if it cannot be opened.
std::uint64_t file_digest(const std::string& path);

}  // namespace polyad
