// Scratch files for tests.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "polyad/files.hpp"

namespace polyad::testing {

using polyad::path_exists;

/// A new, empty folder that is removed with all its contents.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::string& path() const { return path_; }
  std::string path(std::string_view name) const;
  /// Writes a file, and any folders that lead to it. Returns its path.
  std::string write(std::string_view name, std::string_view bytes) const;
  /// The names directly inside, sorted.
  std::vector<std::string> names() const;

 private:
  std::string path_;
};

std::string file_bytes(const std::string& path);

/// The path of a file in the repository, given as "tests/io/example.csv".
std::string source_path(std::string_view name);

}  // namespace polyad::testing
