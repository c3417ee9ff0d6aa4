// A training run that takes a few milliseconds.
#pragma once

#include <string>

#include "experiments/vae/datasets.hpp"
#include "polyad/model_file.hpp"
#include "vae/state.hpp"

namespace polyad::testing {

inline LabelledImages small_set() { return draw_shapes({.count = 90, .size = 8, .seed = 1}); }

inline VaeOptions small_options() {
  VaeOptions options;
  options.hold_out = {"shape=ring,colour=orange"};
  options.latent = 4;
  options.width = 4;
  options.epochs = 2;
  options.batch = 16;
  return options;
}

inline std::string bytes_of(const Vae& model) {
  return serialize_model_file(to_model_file(model.state()));
}

inline std::string bytes_of(const ImageSet& images) {
  return {images.pixels().begin(), images.pixels().end()};
}

}  // namespace polyad::testing
