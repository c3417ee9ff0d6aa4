// A mixture as the contents of a model file.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "polyad/mixture.hpp"
#include "polyad/model_file.hpp"

namespace polyad::mixture {

ModelFile to_model_file(const Mixture& mixture);
ModelFile to_model_file(const MixtureFit& fit);

/// What a saved mixture says about its columns. Unlike load_mixture(), this factors no covariance.
struct SavedColumns {
  std::int64_t count = 0;
  std::vector<std::string> names;  ///< One for each column, or none.
};
SavedColumns saved_columns(const ModelFile& file);
/// load_mixture_notation(), for a caller that has counted the columns already.
TableNotation saved_notation(const ModelFile& file, std::int64_t columns);

}  // namespace polyad::mixture
