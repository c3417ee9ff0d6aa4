#include "command_inputs.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "io/file.hpp"
#include "io/pictures/folder.hpp"
#include "io/pictures/label_rows.hpp"

namespace polyad::cli {
namespace {

bool names_an_input(const Flag& flag) {
  if (flag.name == "--out") return false;
  return flag.value.ends_with("FILE") || flag.value == "IMAGES" || flag.value == "MODEL" ||
         flag.value == "FOLDER";
}

}  // namespace

CommandInputs::CommandInputs(const Command& command, const Arguments& arguments) {
  std::map<std::string, std::string> given;
  for (const Operand& operand : command.operands) {
    if (arguments.has(operand.name)) given[operand.name] = arguments.text(operand.name);
  }
  for (const Flag& flag : command.flags) {
    if (names_an_input(flag) && arguments.has(flag.name))
      given[flag.name] = arguments.text(flag.name);
  }
  for (const auto& [role, path] : given) inputs_.push_back({role, path});
  for (const auto& [pictures, labels] :
       {std::pair{"IMAGES", "--labels"}, {"--test", "--test-labels"}, {"--data", "--labels"}}) {
    if (given.contains(pictures) && !given.contains(labels))
      inputs_.push_back({std::string(found_labels), labels_beside(given[pictures])});
  }
}

void CommandInputs::release(std::string_view role) {
  std::erase_if(inputs_, [&](const Input& input) { return input.role == role; });
  roles_.clear();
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
  const auto add = [&](const std::string& role, const std::string& path) {
    if (stat(path.c_str(), &status) == 0) roles_.try_emplace({status.st_dev, status.st_ino}, role);
  };
  for (const auto& [role, path] : inputs_) {
    if (path == "-") continue;
    add(role, path);
    const bool takes_a_folder = role == "IMAGES" || role == "--test" || role == "--data";
    if (!takes_a_folder || !is_folder(path)) continue;
    const FolderListing listing = list_pictures(path);
    for (const std::string& name : listing.pictures) add("a picture of " + role, path + '/' + name);
    for (const std::string& name : listing.others) {
      const bool is_idx = name.find("-ubyte") != std::string::npos;
      if (is_idx && role == "--data") add("a file of " + role, path + '/' + name);
    }
  }
  if (fstat(STDIN_FILENO, &status) == 0)
    roles_.try_emplace({status.st_dev, status.st_ino}, "standard input");
}

}  // namespace polyad::cli
