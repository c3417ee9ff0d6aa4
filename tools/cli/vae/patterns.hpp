// Patterns, which are combinations that may leave attributes open, as in `--set colour=orange`.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "cli/command.hpp"
#include "polyad/vae.hpp"

namespace polyad::cli {

/// The pattern that all the values of a flag spell together.
inline Combination pattern_flag(const Vae& model, const Arguments& arguments,
                                std::string_view flag) {
  return model.combination(joined(arguments.texts(flag), ","));
}

/// The combination with its values replaced by those that the pattern fixes.
inline Combination changed_to(const Combination& pattern, Combination values) {
  for (std::size_t attribute = 0; attribute < values.size(); ++attribute) {
    if (pattern[attribute] != any_value) values[attribute] = pattern[attribute];
  }
  return values;
}

inline bool allows(const Combination& pattern, const Combination& values) {
  return changed_to(pattern, values) == values;
}

/// The model's combinations whose values `is_wanted` accepts.
template <class Predicate>
std::vector<CombinationReport> combinations_where(const Vae& model, const Predicate& is_wanted) {
  std::vector<CombinationReport> reports = model.combinations();
  std::erase_if(reports, [&](const CombinationReport& each) { return !is_wanted(each.values); });
  return reports;
}

}  // namespace polyad::cli
