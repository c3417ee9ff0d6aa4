// Sorting a column of numbers into bins. The bins' names state their edges, as in "under18",
// "18to35" and "35plus", so a model needs nothing but its values to sort later numbers alike.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/labels/label_values.hpp"
#include "io/tables/text_table.hpp"
#include "polyad/images.hpp"

namespace polyad {

/// The numbers from `least` up to, but not including, `end`. Either may be infinite.
struct Bin {
  double least = 0, end = 0;

  bool operator==(const Bin&) const = default;
};

/// The bins that these edges divide all numbers into. Throws unless the edges rise.
std::vector<Bin> bins_between(const Bins& bins);
/// The bins that an attribute's values name. Empty unless every value names one, and none overlap.
std::vector<Bin> bins_named(std::span<const std::string> values);
/// The index of the bin that holds a number, or the whole of the bin that `text` names.
std::optional<std::size_t> find_bin(std::span<const Bin> bins, std::string_view text,
                                    char decimal = '.');

/// Like read_attribute(), for a column of numbers and bins' names. Only the bins that have pictures
/// become values. Messages call the table `source`.
ReadAttribute read_binned(const std::string& name, const CodedColumn& column,
                          const std::vector<std::int64_t>& row_of, std::span<const Bin> bins,
                          const std::string& source);

/// A flag such as "--bins age:23,29,45", which gives each bin about as many pictures. Empty unless
/// the attribute's values are numbers, and too many to be likely classes.
std::string suggested_bins(const Attribute& attribute);
/// Whether some values are numbers, and others are the names of bins.
bool mixes_numbers_and_bins(const Attribute& attribute);

}  // namespace polyad
