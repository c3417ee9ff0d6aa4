// Timing a VAE's training step and its sampling, on random pictures.
#pragma once

#include <cstdint>

#include "polyad/vae.hpp"

namespace polyad {

struct TimingOptions {
  VaeOptions model;        ///< Must give the batch size.
  std::int64_t runs = 20;  ///< They follow three that warm up and are not timed.
  std::int64_t size = 32;  ///< The pictures' side.
  std::int64_t channels = 3;
};

struct Timing {
  double milliseconds = 0;  ///< The median.
  /// What the last run asked of the device, if there is one. The timer's own wait is left out.
  std::int64_t launches = 0, waits = 0;
};

/// A step, from assembling the batch to the optimizer's update.
Timing time_training_step(const TimingOptions& options);

/// From drawing a batch of codes to having their pictures as bytes.
Timing time_sampling(const TimingOptions& options);

/// The largest resident size of this process so far.
double peak_resident_mib();

}  // namespace polyad
