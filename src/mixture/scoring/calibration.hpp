// Teaching a fitted mixture how strange a normal row can look.
//
// A mixture gives its own rows higher densities than new ones. So each part of the sample in turn
// is held out, the mixtures are refitted without it, and its scores are those of new rows.
#pragma once

#include "mixture/preparation/setup.hpp"

namespace polyad::mixture {

/// Gives the mixture its calibration, its anomaly share and its threshold. `model` is that mixture
/// in the units of `setup`. `untransformed` has the same rows, and may be the same setup.
/// The sample's weights change meanwhile, which spares a copy of it.
void calibrate(FitSetup& setup, const FitSetup& untransformed, const Gaussians& model,
               FitClock& clock, Mixture& mixture);

}  // namespace polyad::mixture
