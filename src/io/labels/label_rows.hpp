// Which row of a labels table belongs to which picture.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "io/tables/text_table.hpp"
#include "polyad/images.hpp"

namespace polyad {

struct LabelRows {
  std::vector<std::int64_t> row_of;  ///< For each picture its row, or -1.
  std::optional<std::size_t> file_column;
  std::vector<std::string> notes, warnings;
};

LabelRows match_rows(const CodedTable& table, const ImageSet& images,
                     const std::string& file_column);

/// The paths at which data sets usually keep the labels of the pictures at `source`. The list ends
/// with the first that exists, if any does.
std::vector<std::string> label_places(const std::string& source);
/// The first of those paths that exists, or "".
std::string labels_beside(const std::string& source);

/// read_labels, for a table that is already at hand.
Labels labels_from(const CodedTable& table, const ImageSet& images, const LabelOptions& options);

}  // namespace polyad
