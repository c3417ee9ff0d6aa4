// Pictures together with their labels.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "polyad/images.hpp"
#include "polyad/vae.hpp"

namespace polyad {

struct LabelledImages {
  ImageSet images;
  Labels labels;
};

/// Throws if there is one of that name already.
void add_attribute(Labels& labels, Attribute attribute);

/// The labels of one picture, with `any_value` for those that it lacks.
Combination combination_at(const Labels& labels, std::int64_t row);

/// The indices of the pictures that have every label, in rising order.
std::vector<std::int64_t> labelled_rows(const LabelledImages& set);

/// A copy of these pictures with their labels.
LabelledImages take_labelled(const LabelledImages& set, std::span<const std::int64_t> rows);

/// Both parts share all the pixels. Each has the labels of its own pictures only, so
/// labelled_rows() tells which those are.
struct TrainTest {
  LabelledImages train, test;
};

/// Sets a random sixth of the labelled pictures aside for testing.
TrainTest split_off_test(const LabelledImages& set, std::uint64_t seed);

}  // namespace polyad
