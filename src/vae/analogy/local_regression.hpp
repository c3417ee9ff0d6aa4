// Predicting a picture from several others, with weights that vary smoothly across it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "vae/analogy/picture.hpp"

namespace polyad {

/// At each place and in each channel, the prediction is
///
///   first input + sum of w_k input_k + sum of v_d (first input's step in direction d) + b.
///
/// The w blend the inputs, as when one light lies between two others. The v make a small filter,
/// which shifts, thickens or thins outlines, and b adds what is new. All are fitted by ridge
/// regression to the examples' pixels around that place.
class LocalRegression {
 public:
  /// All pictures must have the shape of `like`.
  LocalRegression(const Picture& like, std::int64_t inputs);

  /// The examples' weights must sum to 1.
  void add_example(std::span<const Picture> inputs, const Picture& output, double weight);

  struct Prediction {
    Picture picture;
    double training_error = 0;  ///< The mean squared error on the examples.
  };
  Prediction predict(std::span<const Picture> inputs) const;

 private:
  template <class Visit>
  void for_each_number(std::span<const Picture> inputs, const Visit& visit) const;

  std::int64_t terms_;
  std::int64_t block_;  // Square blocks of this many pixels a side share their weights.
  // For each block and channel, the upper triangle of the products of (terms, output).
  Picture products_;
};

}  // namespace polyad
