// The table of all combinations of some attributes' values.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "polyad/vae.hpp"

namespace polyad {

/// The table is a tensor with one axis for each attribute. As is usual for tensors, an attribute's
/// number is called its mode, and its count of values is its extent.
///
/// Each combination has an index into the table, in which the last attribute varies fastest. An
/// integer called `combination` is such an index. A pattern is a Combination that may leave
/// attributes open with `any_value`.
class CombinationTable {
 public:
  static constexpr std::int64_t most_combinations = 65536;
  static constexpr std::int64_t most_values = 1024;  ///< Of all attributes together.
  static constexpr std::size_t most_attributes = 16;

  /// Keeps the names and values only.
  explicit CombinationTable(const std::vector<Attribute>& attributes);

  const std::vector<Attribute>& attributes() const { return attributes_; }
  std::size_t modes() const { return attributes_.size(); }
  const std::vector<std::int64_t>& extents() const { return extents_; }
  std::int64_t size() const { return size_; }                ///< The number of combinations.
  std::int64_t value_count() const { return value_count_; }  ///< Of all attributes together.
  /// How far apart the indices are for two consecutive values of this attribute.
  std::int64_t stride(std::size_t mode) const { return strides_[mode]; }
  /// Where the attribute's values start, in a list of those of all attributes.
  std::int64_t first_value(std::size_t mode) const { return first_values_[mode]; }

  /// Throws unless every attribute has a value.
  std::int64_t index(const Combination& values) const;
  Combination values(std::int64_t combination) const;
  std::int32_t value(std::int64_t combination, std::size_t mode) const {
    return static_cast<std::int32_t>(combination / strides_[mode] % extents_[mode]);
  }

  /// The combination with one attribute's value replaced.
  std::int64_t with_value(std::int64_t combination, std::size_t mode,
                          std::int64_t new_value) const {
    return combination + (new_value - value(combination, mode)) * strides_[mode];
  }
  /// The combination with its values replaced by those that the pattern fixes.
  std::int64_t changed(std::int64_t combination, std::span<const std::int32_t> pattern) const;
  bool matches(std::int64_t combination, const Combination& pattern) const {
    return changed(combination, pattern) == combination;
  }

  /// Reads a pattern such as "digit=2,colour=orange". A number stands for the bin that holds it.
  /// Error messages call the table `owner`.
  Combination parse(std::string_view text, std::string_view owner) const;
  std::string describe(const Combination& pattern) const;

 private:
  void require_pattern(std::span<const std::int32_t> pattern) const;

  std::vector<Attribute> attributes_;
  std::vector<std::int64_t> extents_, strides_, first_values_;
  std::int64_t size_ = 1;
  std::int64_t value_count_ = 0;
};

/// For each value of `source`, the index of the value of that name in `target`.
std::vector<std::int32_t> match_values(const Attribute& source, const Attribute& target,
                                       std::string_view owner);

}  // namespace polyad
