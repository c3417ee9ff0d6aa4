#include "vae/combinations.hpp"

#include <algorithm>
#include <optional>

#include "io/labels/bins.hpp"
#include "io/text/cells.hpp"
#include "polyad/require.hpp"
#include "polyad/text.hpp"

namespace polyad {

CombinationTable::CombinationTable(const std::vector<Attribute>& attributes) {
  require(!attributes.empty(), "the pictures have no attributes; give labels with --labels");
  const std::string remedy = "; choose a few with --attributes, from " +
                             list_names(attribute_names(attributes)) +
                             "; or group numbers with --bins";
  require(attributes.size() <= most_attributes, "there are ", attributes.size(),
          " attributes, and the limit is ", most_attributes, remedy);
  for (const Attribute& attribute : attributes) {
    const std::int64_t extent = std::ssize(attribute.values);
    require(extent > 0, "the attribute ", in_quotes(attribute.name), " has no values");
    first_values_.push_back(value_count_);
    value_count_ += extent;
    require(value_count_ <= most_values, "with the ", extent, " values of ",
            in_quotes(attribute.name), ", the attributes have more than ", most_values, remedy);
    size_ *= extent;
    require(size_ <= most_combinations, "the attributes have more than ", most_combinations,
            " combinations", remedy);
    attributes_.push_back({attribute.name, attribute.values, {}});
    extents_.push_back(extent);
  }
  std::int64_t stride = size_;
  for (const std::int64_t extent : extents_) strides_.push_back(stride /= extent);
}

void CombinationTable::require_pattern(std::span<const std::int32_t> pattern) const {
  require(pattern.size() == modes(), "a combination needs one entry for each of the ", modes(),
          " attributes, but has ", pattern.size());
  for (std::size_t mode = 0; mode < modes(); ++mode) {
    require(pattern[mode] >= any_value && pattern[mode] < extents_[mode], "the attribute '",
            attributes_[mode].name, "' has no value with the index ", pattern[mode]);
  }
}

Combination CombinationTable::values(std::int64_t combination) const {
  Combination result(modes());
  for (std::size_t mode = 0; mode < modes(); ++mode) result[mode] = value(combination, mode);
  return result;
}

std::int64_t CombinationTable::index(const Combination& values) const {
  const std::int64_t result = changed(0, values);
  for (std::size_t mode = 0; mode < modes(); ++mode) {
    require(values[mode] != any_value, "a value is needed for the attribute '",
            attributes_[mode].name, "'");
  }
  return result;
}

std::int64_t CombinationTable::changed(std::int64_t combination,
                                       std::span<const std::int32_t> pattern) const {
  require_pattern(pattern);
  for (std::size_t mode = 0; mode < modes(); ++mode) {
    if (pattern[mode] != any_value) combination = with_value(combination, mode, pattern[mode]);
  }
  return combination;
}

Combination CombinationTable::parse(std::string_view text, std::string_view owner) const {
  // A part without '=' continues a value that has a comma in it.
  std::vector<std::string> settings;
  for (std::size_t start = 0; start < text.size();) {
    const std::string_view part = text.substr(start, text.find(',', start) - start);
    start += part.size() + 1;
    if (trim(part).empty()) continue;
    if (part.find('=') == std::string_view::npos && !settings.empty()) {
      settings.back() += join_text(',', part);
    } else {
      settings.emplace_back(part);
    }
  }

  Combination pattern(modes(), any_value);
  for (const std::string_view setting : settings) {
    const std::size_t equals = setting.find('=');
    require(equals != std::string_view::npos, in_quotes(setting), " should be ATTRIBUTE=VALUE, ",
            "such as ", describe(values(0)));
    const std::size_t mode = require_name(attribute_names(attributes_),
                                          trim(setting.substr(0, equals)), owner, "attribute");
    const Attribute& attribute = attributes_[mode];
    require(pattern[mode] == any_value, in_quotes(text), " sets '", attribute.name, "' twice");
    const std::string_view value = trim(setting.substr(equals + 1));
    const std::optional<std::size_t> bin =
        could_be_number(value) ? find_bin(bins_named(attribute.values), value) : std::nullopt;
    pattern[mode] = static_cast<std::int32_t>(
        bin ? *bin
            : require_name(attribute.values, value, "the attribute " + in_quotes(attribute.name),
                           "value"));
  }
  return pattern;
}

std::string CombinationTable::describe(const Combination& pattern) const {
  require_pattern(pattern);
  std::string text;
  for (std::size_t mode = 0; mode < modes(); ++mode) {
    if (pattern[mode] == any_value) continue;
    const Attribute& attribute = attributes_[mode];
    text +=
        join_text(text.empty() ? "" : ",", attribute.name, '=', attribute.values[pattern[mode]]);
  }
  return text;
}

std::vector<std::int32_t> match_values(const Attribute& source, const Attribute& target,
                                       std::string_view owner) {
  const std::string whose = join_text("the attribute ", in_quotes(target.name), " of ", owner);
  std::vector<std::int32_t> indices;
  indices.reserve(source.values.size());
  for (const std::string& value : source.values) {
    indices.push_back(
        static_cast<std::int32_t>(require_name(target.values, value, whose, "value")));
    const std::string& taken_for = target.values[indices.back()];
    require(taken_for == value || std::ranges::count(source.values, taken_for) == 0, whose, " has ",
            in_quotes(taken_for), " but not ", in_quotes(value),
            "; if they are one value, use --label-case ignore");
  }
  return indices;
}

}  // namespace polyad
