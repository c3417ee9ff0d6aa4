// A small U-Net that learns an edit, such as "make it orange", from pictures before and after it.
//
// It has convolutions only, so what it learns in one place of a picture holds in every other. The
// decoder, whose first layer is dense, has to learn each place anew.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "polyad/nn.hpp"
#include "vae/frame.hpp"

namespace polyad {

struct EditExamples {
  ImageSet before, after;
  std::vector<std::int32_t> edits;  ///< Which edit each pair shows.
};

class Editor : public Module {
 public:
  /// Several ranks, which must all make the same calls, share the work of learn() and apply().
  Editor(const Shape& picture, std::int64_t edit_count, Rng& rng, Ranks ranks = {});

  /// Calls `proceed` after each step, and returns false as soon as that does.
  bool learn(const EditExamples& examples, std::int64_t steps, std::int64_t batch, Rng& rng,
             const std::function<bool()>& proceed);

  /// The share of the examples' squared change that it predicts, late in its training.
  double explained(std::int32_t edit) const;
  /// The examples' mean squared change, for intensities in [0, 1].
  double usual_change(std::int32_t edit) const;
  /// On the examples, the squared error of apply(), as a share of its own squared change.
  double disagreement(std::int32_t edit) const;
  ImageSet apply(const ImageSet& pictures, std::int32_t edit) const;

 private:
  struct Level {
    std::shared_ptr<Layer> down, up;
    Tensor bias;  // One row for each edit, and a last one for being mirrored.
  };
  struct Tally {
    double pairs = 0, change = 0, error = 0;
  };

  double gain(std::int32_t edit) const;
  Tensor change(const Tensor& pictures, const Tensor& conditions) const;

  Frame frame_;
  Ranks ranks_;
  std::vector<Level> levels_;
  std::shared_ptr<Layer> middle_;
  std::vector<Tally> tallies_;
};

}  // namespace polyad
