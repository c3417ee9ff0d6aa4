// A folder of numbered PNG files and their labels.csv, as an output.
#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "cli/terminal/console.hpp"
#include "polyad/vae.hpp"

namespace polyad::cli {

/// What a folder's labels.csv gives beside the files' names. With `none` there is no such file.
enum class FolderList { none, labels, labels_and_trust };

struct FolderPictures {
  /// For each picture, what stands between its number and its labels in its name. It may be "".
  std::vector<std::string> stems;
  /// These have an entry for each picture if the list gives them, and are otherwise empty.
  std::vector<Combination> labels;
  std::vector<double> trust;
  /// Gives one or more pictures, from this index on. It is asked for each picture once, in order.
  std::function<ImageSet(std::int64_t first)> draw_from;
};

class PictureFolder {
 public:
  /// Finds the earlier output there.
  PictureFolder(std::string path, FolderList list);

  /// Claims the pictures' names and writes them. Then removes the earlier output's files that were
  /// not replaced.
  void write(const Vae& model, const FolderPictures& pictures, Console& console) const;

 private:
  std::string path_;               // Ends in a slash.
  std::set<std::string> earlier_;  // The names of the earlier output's files.
};

}  // namespace polyad::cli
