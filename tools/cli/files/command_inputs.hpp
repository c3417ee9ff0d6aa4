// Which files a command reads, so that no output replaces one.
#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cli/command.hpp"

namespace polyad::cli {

/// The absolute path with its links resolved. The file need not exist yet.
std::string resolved(const std::string& path);

/// The inputs are every operand, the value of every flag that takes a FILE, IMAGES, a MODEL or a
/// FOLDER and is not --out, and the file on standard input. Pictures bring with them the files in
/// their folder, and the labels that are found beside them. Links to an input count as the input.
class CommandInputs {
 public:
  static constexpr std::string_view found_labels = "the labels found beside the pictures";

  CommandInputs(const Command& command, const Arguments& arguments);

  /// Adding pictures also adds the labels found beside them, unless `has_labels` says that the
  /// command was given others.
  void add(const std::string& role, const std::string& path, bool has_labels = false);
  /// Stops protecting the input in this role: a flag's name, or `found_labels`. Call it only for
  /// an output that the command is meant to read and then bring up to date.
  void release(std::string_view role);

  /// What the file is read as, such as "TABLE" or "--labels". Empty if it is no input.
  std::string role_of(const std::string& path);
  /// Whether a CSV file there would be found as the labels of pictures that the command reads.
  bool would_label(const std::string& path) const;

 private:
  struct Input {
    std::string role, path;
  };

  void find_files();

  std::vector<Input> inputs_;
  std::vector<std::string> label_places_;
  /// Each input file's role, by device and inode. Listing a large folder is slow, so this is filled
  /// only when role_of() needs it.
  std::map<std::pair<dev_t, ino_t>, std::string> roles_;
};

}  // namespace polyad::cli
