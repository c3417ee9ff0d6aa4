#include "experiments/vae/labelled_images.hpp"

#include <algorithm>
#include <utility>

#include "experiments/vae/streams.hpp"
#include "polyad/require.hpp"
#include "polyad/text.hpp"

namespace polyad {

void add_attribute(Labels& labels, Attribute attribute) {
  require(!find_name(attribute_names(labels.attributes), attribute.name),
          "the labels already have an attribute called '", attribute.name, "'");
  labels.attributes.push_back(std::move(attribute));
}

Combination combination_at(const Labels& labels, std::int64_t row) {
  Combination values(labels.attributes.size());
  std::ranges::transform(labels.attributes, values.begin(),
                         [row](const Attribute& attribute) { return attribute.labels.at(row); });
  return values;
}

std::vector<std::int64_t> labelled_rows(const LabelledImages& set) {
  std::vector<std::int64_t> rows;
  for (std::int64_t row = 0; row < set.images.count(); ++row) {
    const auto has_label = [row](const Attribute& each) { return each.labels.at(row) >= 0; };
    if (std::ranges::all_of(set.labels.attributes, has_label)) rows.push_back(row);
  }
  return rows;
}

LabelledImages take_labelled(const LabelledImages& set, std::span<const std::int64_t> rows) {
  LabelledImages part{take_pictures(set.images, rows), {}};
  for (const Attribute& attribute : set.labels.attributes) {
    std::vector<std::int32_t> labels(rows.size());
    std::ranges::transform(rows, labels.begin(),
                           [&](std::int64_t row) { return attribute.labels[row]; });
    part.labels.attributes.push_back({attribute.name, attribute.values, labels});
  }
  return part;
}

TrainTest split_off_test(const LabelledImages& set, std::uint64_t seed) {
  const std::vector<std::int64_t> rows = labelled_rows(set);
  require(rows.size() > 1, "judging needs more than one labelled picture");
  const std::vector<std::int64_t> order =
      experiment_rng(seed, ExperimentStream::selection).permutation(std::ssize(rows));
  TrainTest parts{set, set};
  for (std::size_t index = 0; index < rows.size(); ++index) {
    LabelledImages& other_part = order[index] % 6 == 0 ? parts.train : parts.test;
    for (Attribute& attribute : other_part.labels.attributes)
      attribute.labels[rows[index]] = any_value;
  }
  return parts;
}

}  // namespace polyad
