// A folder of numbered PNG files and their labels.csv, as an output.
#pragma once

#include <string>
#include <vector>

#include "polyad/vae.hpp"

namespace polyad::cli {

class PictureFolder {
 public:
  /// Claims every file there that might be replaced. Without labels, there is no labels.csv.
  PictureFolder(std::string path, bool has_labels);

  /// Then removes the earlier output's files that were not replaced, so that the folder holds one
  /// run's pictures. `labels` has an entry for each picture, or none.
  void write(const Vae& model, const ImageSet& images,
             const std::vector<Combination>& labels) const;

 private:
  std::string path_;                  // Ends in a slash.
  std::vector<std::string> earlier_;  // The names of the earlier output's files.
};

}  // namespace polyad::cli
