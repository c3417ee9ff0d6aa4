// A folder of numbered PNG files and their labels.csv, as an output.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "cli/terminal/console.hpp"
#include "polyad/vae.hpp"

namespace polyad::cli {

class PictureFolder {
 public:
  /// Finds the earlier output there. Without labels, there is no labels.csv.
  PictureFolder(std::string path, bool has_labels);

  /// Claims the pictures' names and writes them. Then removes the earlier output's files that were
  /// not replaced. `labels` has an entry for each picture, or none.
  void write(const Vae& model, const ImageSet& images, const std::vector<Combination>& labels,
             Console& console) const;

 private:
  std::string path_;               // Ends in a slash.
  std::set<std::string> earlier_;  // The names of the earlier output's files.
};

}  // namespace polyad::cli
