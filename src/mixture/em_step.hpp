// One pass over the rows: the likelihood of a mixture, and EM's next mixture.
#pragma once

#include <cstdint>
#include <span>

#include "mixture/density.hpp"
#include "mixture/rows/rows.hpp"

namespace polyad::mixture {

using Labels = std::vector<std::int32_t>;

/// What is being fitted. It owns neither part.
struct Problem {
  const Rows& rows;
  const Limits& limits;
};

/// A rough pass is twice as fast, as it uses f32 where the rows and the mixture allow that.
enum class Accuracy { rough, exact };

struct EmStep {
  double log_likelihood = 0;  ///< Of the given mixture, per unit of row weight.
  Gaussians next;             ///< Without any component that lost all its rows.
};

EmStep em_step(const Problem& problem, const Gaussians& model, Accuracy accuracy);

/// The Gaussians of labelled groups. `model` has one component per label, and fills in the gaps.
Gaussians estimate(const Problem& problem, const Gaussians& model, const Labels& labels);

/// Per unit of row weight.
double log_likelihood(const Rows& rows, const Gaussians& model);

}  // namespace polyad::mixture
