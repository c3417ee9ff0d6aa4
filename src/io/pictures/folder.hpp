// Finding the pictures in a folder.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace polyad {

struct FolderListing {
  std::vector<std::string> pictures;  ///< Paths within the folder, in natural order.
  std::vector<std::string> others;    ///< Files that are neither pictures nor hidden.
  std::vector<std::string> copies;    ///< Folders left out, since they repeat CelebA's pictures.
  std::uint64_t fingerprint = 0;      ///< Changes when any picture is added, removed or written.
};

FolderListing list_pictures(const std::string& folder);

/// The names directly in a folder, in no order, and with "." and "..".
std::vector<std::string> entries_of(const std::string& folder);

}  // namespace polyad
