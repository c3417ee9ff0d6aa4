// A mixture as the contents of a model file.
#pragma once

#include "polyad/json.hpp"
#include "polyad/mixture.hpp"
#include "polyad/model_file.hpp"

namespace polyad::mixture {

ModelFile to_model_file(const Mixture& mixture);
ModelFile to_model_file(const MixtureFit& fit);

Json to_json(const std::vector<MixtureCandidate>& candidates);
/// Those that were compared when the model was fitted. May be empty.
std::vector<MixtureCandidate> stored_candidates(const ModelFile& file);

/// How the fitted table was written. It has no columns if the file does not say.
TableNotation stored_notation(const ModelFile& file, const Mixture& mixture);

}  // namespace polyad::mixture
