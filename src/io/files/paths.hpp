// Taking paths apart, and making folders.
#pragma once

#include <string>

#include "polyad/files.hpp"

namespace polyad {

/// The folder that holds a path: "." for a bare name.
std::string folder_of(const std::string& path);
/// The absolute path with links resolved, or the path as it is if there is nothing there.
std::string without_links(const std::string& path);
/// Makes the folder, and any that lead to it.
void make_folders(const std::string& path);

}  // namespace polyad
