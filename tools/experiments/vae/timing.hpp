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

/// The median milliseconds of a step, from assembling the batch to the optimizer's update.
double time_training_step(const TimingOptions& options);

/// The median milliseconds from drawing a batch of codes to having their pictures as bytes.
double time_sampling(const TimingOptions& options);

/// The largest resident size of this process so far.
double peak_resident_mib();

}  // namespace polyad
