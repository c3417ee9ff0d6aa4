// Predicting a combination's mean picture by analogy: a turned bag is to an upright bag as turned
// shoes and coats are to upright ones.
//
// An analogy runs along one attribute, here the angle. The combination to predict is the target.
// Its sources are the seen combinations that differ from it in that attribute alone. Its examples
// are the other seen combinations with the target's value, each with sources of its own.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "vae/analogy/edit.hpp"
#include "vae/combinations.hpp"

namespace polyad {

struct Analogy {
  std::size_t mode = 0;     ///< The attribute that it runs along.
  Picture mean;             ///< The prediction.
  double misfit = 0;        ///< A squared error on the examples. Real errors are a multiple of it.
  std::int64_t source = 0;  ///< The source whose pictures are easiest to turn into the target's.
  Edit edit;                ///< What does that.
};

/// For each attribute, the real squared error of its analogies as a multiple of their misfit. It is
/// empty for an attribute whose analogies are not to be used.
using Calibration = std::vector<std::optional<double>>;

/// For each target, an analogy along each attribute that may be used, and that has a source and an
/// example for it.
std::vector<std::vector<Analogy>> find_analogies(const CombinationTable& table,
                                                 const StatisticsTable& seen,
                                                 std::span<const std::int64_t> targets,
                                                 const Calibration& calibration);

/// How much one combination says about another. It grows with each value that they share.
double kinship(const CombinationTable& table, std::int64_t first, std::int64_t second);

}  // namespace polyad
