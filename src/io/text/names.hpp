// The parts of matching names that only the readers need.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "polyad/text.hpp"

namespace polyad {

/// Like fold_name, but it keeps the case and any full-width letters. Two labels are the same value
/// if their normal names are equal.
std::string normal_name(std::string_view name);

/// Finds many names in one list, which must outlive it.
class NameIndex {
 public:
  explicit NameIndex(std::span<const std::string> names);
  /// The same as find_name.
  std::optional<std::size_t> find(std::string_view wanted) const;

 private:
  std::unordered_map<std::string_view, std::size_t> exact_;
  std::unordered_map<std::string, std::optional<std::size_t>> normal_, folded_;
};

}  // namespace polyad
