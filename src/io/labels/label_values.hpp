// Turns a column of labels into an attribute, deciding which spellings mean the same value.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "io/tables/text_table.hpp"
#include "polyad/images.hpp"

namespace polyad {

struct ReadAttribute {
  Attribute attribute;
  std::vector<std::string> notes, warnings;
};

/// `row_of` gives each picture's row, or -1.
ReadAttribute read_attribute(const std::string& name, const CodedColumn& column,
                             const std::vector<std::int64_t>& row_of, LabelCase label_case);

}  // namespace polyad
