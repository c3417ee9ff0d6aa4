// Which row of a labels table belongs to which picture.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "io/tables/text_table.hpp"
#include "polyad/images.hpp"
#include "polyad/inputs.hpp"

namespace polyad {

struct LabelRows {
  std::vector<std::int64_t> row_of;  ///< For each picture its row, or -1.
  std::optional<std::size_t> file_column;
  std::vector<std::string> notes, warnings;
};

LabelRows match_rows(const CodedTable& table, const ImageSet& images,
                     const std::string& file_column);

/// read_labels, for a table that is already at hand.
Labels labels_from(const CodedTable& table, const ImageSet& images, const LabelOptions& options);
/// The same, once the rows are matched to the pictures.
Labels labels_of_rows(const CodedTable& table, const LabelRows& rows, const LabelOptions& options);

}  // namespace polyad
