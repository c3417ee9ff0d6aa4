#include "support/files.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <stdexcept>

#include "support/public_data.hpp"

namespace polyad::testing {

namespace fs = std::filesystem;

TemporaryFolder::TemporaryFolder()
    : path_(fs::absolute(fs::temp_directory_path()) / "polyad-test-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot make " + path_);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string TemporaryFolder::path(std::string_view name) const {
  return path_ + '/' + std::string(name);
}

std::string TemporaryFolder::write(std::string_view name, std::string_view bytes) const {
  std::string target = path(name);
  fs::create_directories(fs::path(target).parent_path());
  if (!(std::ofstream(target, std::ios::binary) << bytes << std::flush)) {
    throw std::runtime_error("cannot write " + target);
  }
  return target;
}

std::vector<std::string> TemporaryFolder::names() const {
  std::vector<std::string> found;
  for (const auto& entry : fs::directory_iterator(path_)) found.push_back(entry.path().filename());
  std::sort(found.begin(), found.end());
  return found;
}

std::string file_bytes(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::string source_path(std::string_view name) {
  if (!fs::exists("tests/main.cpp")) {
    throw std::runtime_error("run the tests from the top of the repository");
  }
  return fs::absolute(name);
}

namespace {

std::string public_data_folder() {
  const char* folder = std::getenv("POLYAD_DATA");
  return folder == nullptr ? "" : folder;
}

}  // namespace

bool skip_without_public_data() {
  if (!public_data_folder().empty()) return false;
  mark_skipped("POLYAD_DATA is not set");
  return true;
}

std::string public_data(std::string_view name) {
  const fs::path path = fs::absolute(fs::path(public_data_folder()) / name);
  if (!fs::exists(path)) throw std::runtime_error("POLYAD_DATA lacks " + path.string());
  return path;
}

}  // namespace polyad::testing
