// As much of the zip format as NPZ files use: stored and deflated entries, and zip64.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "polyad/files.hpp"

namespace polyad {

struct ZipEntry {
  std::string_view name;
  std::uint64_t flags = 0, method = 0, checksum = 0;
  std::uint64_t size = 0, packed_size = 0, offset = 0;
};

bool is_zip(std::string_view bytes);
/// Throws if the entries would unpack to more than limits.hpp allows.
std::vector<ZipEntry> list_zip(std::string_view bytes, std::string_view source);
Bytes extract_zip(const Bytes& archive, const ZipEntry& entry, std::string_view source);

}  // namespace polyad
