// Stand-ins: pictures that analogy makes for a missing combination, for the model to train on.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "vae/analogy/analogy.hpp"

namespace polyad {

/// How to make a combination's stand-ins, from the pictures of one source.
struct Forecast {
  std::int64_t source = 0;
  Edit edit;
  Picture edited_mean;       ///< The source's mean picture, after the edit.
  PixelStatistics expected;  ///< Those of the stand-ins.
  /// A guess at their squared error, which a rehearsal has yet to scale.
  double doubt = 0;

  /// Appends a stand-in for each picture of the source.
  void make_stand_ins(const ImageSet& sources, std::vector<std::uint8_t>& pixels) const;
};

/// Blends one target's analogies, with more weight for those that are expected to be right. The
/// best one supplies the source and the edit. Returns nothing if none may be used.
std::optional<Forecast> blend(std::span<const Analogy> analogies, const Calibration& calibration,
                              const StatisticsTable& seen);

}  // namespace polyad
