// The rehearsal, in which the user's own pictures show what works on them.
//
// A few seen combinations are hidden for the first part of training. Then they are drawn as if they
// were missing, by the decoder and by analogy, and compared with their real pictures. That decides
// which analogies are used, and says how large an error to expect.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "vae/analogy/stand_ins.hpp"
#include "vae/state.hpp"
#include "vae/training/training_set.hpp"

namespace polyad {

/// The combinations that are missing, or have only a few pictures where the others have many.
std::vector<std::int64_t> lacking_combinations(const std::vector<std::int64_t>& counts);

/// The lacking combinations that the others determine, or as many as there is room for.
std::vector<std::int64_t> analogy_targets(const TrainingSet& set);

/// Random combinations among `seen` to hide. The others still determine all of them.
std::vector<std::int64_t> choose_hidden(const TrainingSet& set, const StatisticsTable& seen,
                                        std::uint64_t seed);

/// The squared_error() of the model's samples of a combination.
double drawing_error(const Vae& model, std::int64_t combination, const PixelStatistics& wanted);

/// A combination that gets stand-ins.
struct Redrawn {
  std::int64_t combination = 0;
  Forecast forecast;
  double expected_error = 0;  ///< The squared_error() that its stand-ins probably have.
};

/// The lacking combinations that analogy is expected to draw better than the decoder.
std::vector<Redrawn> plan_analogies(const TrainingSet& set, const StatisticsTable& seen,
                                    const Rehearsal& rehearsal);

/// The set with stand-ins for these combinations, about as many as a seen one has pictures.
TrainingSet with_stand_ins(TrainingSet set, std::span<const Redrawn> plan);

}  // namespace polyad
