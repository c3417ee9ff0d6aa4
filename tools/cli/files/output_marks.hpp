// Marks that say which command wrote a file, and what it held then. They tell an output from a
// user's file of the same form, and from an output that the user has changed since.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "polyad/files.hpp"

namespace polyad::cli {

struct Mark {
  std::string command;
  bool is_intact = false;  ///< Whether the file still has the size and checksum that were marked.
  /// `moved` is the marked file itself, under another name or in another folder. `copy` is another
  /// file, which has taken the mark along.
  enum class Place { original, moved, copy } place = Place::original;
};

/// A mark is an extended attribute, so it changes no byte and follows a file that is moved. Where
/// the file system has none, it is a line of the hidden file .polyad-marks in the same folder.
/// Failing to leave a mark is no error. At worst, the next run asks for --force.
class OutputMarks {
 public:
  explicit OutputMarks(std::string command) : command_(std::move(command)) {}

  /// Marks a finished file. Pipes and devices are left alone.
  void add(const std::string& path) const;
  /// Marks the draft of `path`, which holds `bytes`, so that the file never exists without it.
  void add(const AtomicFile& draft, const std::string& path, std::string_view bytes) const;

  std::optional<Mark> find(const std::string& path);

 private:
  void store(int descriptor, const std::string& path, const std::string& digest) const;

  std::string command_;
  /// The lines of each hidden list that has been read.
  std::map<std::string, std::set<std::string>> lists_;
};

}  // namespace polyad::cli
