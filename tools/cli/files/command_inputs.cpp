#include "cli/files/command_inputs.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "polyad/files.hpp"
#include "polyad/inputs.hpp"

namespace polyad::cli {
namespace {

bool names_an_input(const Flag& flag) {
  if (flag.name == "--out") return false;
  return flag.value.ends_with("FILE") || flag.value == "IMAGES" || flag.value == "MODEL" ||
         flag.value == "FOLDER";
}

bool names_pictures(const std::string& role) {
  return role == "IMAGES" || role == "--test" || role == "--data";
}

}  // namespace

std::string resolved(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
}

CommandInputs::CommandInputs(const Command& command, const Arguments& arguments) {
  const auto is_given = [&](std::string_view name) {
    return std::ranges::count(command.flags, name, &Flag::name) > 0 && arguments.has(name);
  };
  const auto add_given = [&](const std::string& role) {
    if (!arguments.has(role)) return;
    add(role, arguments.text(role), is_given(role == "--test" ? "--test-labels" : "--labels"));
  };
  for (const Operand& operand : command.operands) add_given(operand.name);
  for (const Flag& flag : command.flags) {
    if (names_an_input(flag)) add_given(flag.name);
  }
}

void CommandInputs::add(const std::string& role, const std::string& path, bool has_labels) {
  inputs_.push_back({role, path});
  roles_.clear();
  if (!names_pictures(role)) return;
  if (!has_labels) inputs_.push_back({std::string(found_labels), labels_beside(path)});
  for (const std::string& place : label_places(path)) label_places_.push_back(resolved(place));
}

void CommandInputs::release(std::string_view role) {
  std::erase_if(inputs_, [&](const Input& input) { return input.role == role; });
  if (role == found_labels) label_places_.clear();
  roles_.clear();
}

bool CommandInputs::would_label(const std::string& path) const {
  return has_extension(path, ".csv") && std::ranges::count(label_places_, resolved(path)) > 0;
}

std::string CommandInputs::role_of(const std::string& path) {
  if (roles_.empty()) find_files();
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return "";
  const auto found = roles_.find({status.st_dev, status.st_ino});
  return found == roles_.end() ? "" : found->second;
}

void CommandInputs::find_files() {
  struct stat status {};
  const auto protect = [&](const std::string& role, const std::string& path) {
    if (stat(path.c_str(), &status) == 0) roles_.try_emplace({status.st_dev, status.st_ino}, role);
  };
  for (const auto& [role, path] : inputs_) {
    if (path == "-") continue;
    protect(role, path);
    if (!names_pictures(role) || !is_folder(path)) continue;
    const FolderFiles listing = list_folder_files(path);
    for (const std::string& name : listing.pictures)
      protect("a picture of " + role, path + '/' + name);
    for (const std::string& name : listing.others) {
      const bool is_idx = name.find("-ubyte") != std::string::npos;
      if (is_idx && role == "--data") protect("a file of " + role, path + '/' + name);
    }
  }
  if (fstat(STDIN_FILENO, &status) == 0)
    roles_.try_emplace({status.st_dev, status.st_ino}, "standard input");
}

}  // namespace polyad::cli
