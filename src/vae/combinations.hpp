// The table of all combinations of some attributes' values.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "polyad/vae.hpp"

namespace polyad {

/// Numbers the combinations, which are then called cells, with the last attribute varying fastest.
class CombinationTable {
 public:
  static constexpr std::int64_t most_cells = 65536;
  static constexpr std::int64_t most_values = 1024;  ///< Of all attributes together.
  static constexpr std::size_t most_attributes = 16;

  /// Keeps the names and values only.
  explicit CombinationTable(const std::vector<Attribute>& attributes);

  const std::vector<Attribute>& attributes() const { return attributes_; }
  std::size_t modes() const { return attributes_.size(); }
  const std::vector<std::int64_t>& extents() const { return extents_; }
  std::int64_t cells() const { return cells_; }
  std::int64_t value_count() const { return value_count_; }

  std::int32_t value(std::int64_t cell, std::size_t mode) const {
    return static_cast<std::int32_t>(cell / strides_[mode] % extents_[mode]);
  }
  std::int64_t stride(std::size_t mode) const { return strides_[mode]; }
  /// Where the attribute's values start, in a list of those of all attributes.
  std::int64_t first_value(std::size_t mode) const { return first_values_[mode]; }
  Combination values(std::int64_t cell) const;
  /// Throws unless every attribute has a value.
  std::int64_t cell(const Combination& combination) const;
  /// The cell with its values replaced by those that the pattern fixes.
  std::int64_t changed(std::int64_t cell, std::span<const std::int32_t> pattern) const;
  bool matches(std::int64_t cell, const Combination& pattern) const {
    return changed(cell, pattern) == cell;
  }

  Combination parse(std::string_view text, std::string_view owner) const;
  std::string describe(const Combination& pattern) const;

 private:
  void require_pattern(std::span<const std::int32_t> pattern) const;

  std::vector<Attribute> attributes_;
  std::vector<std::int64_t> extents_, strides_, first_values_;
  std::int64_t cells_ = 1;
  std::int64_t value_count_ = 0;
};

std::vector<std::string> names_of(const std::vector<Attribute>& attributes);

/// For each value of `source`, the index of the value of that name in `target`.
std::vector<std::int32_t> match_values(const Attribute& source, const Attribute& target,
                                       std::string_view owner);

}  // namespace polyad
