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
#include "vae/model/frame.hpp"
#include "vae/training/data_parallel.hpp"

namespace polyad {

struct EditExamples {
  ImageSet before, after;
  std::vector<std::int32_t> edits;  ///< Which edit each pair shows.
};

class Editor : public Module {
 public:
  /// `picture` is (height, width, channels). The edits are numbered from 0.
  Editor(const Shape& picture, std::int64_t edit_count, Rng& rng, DataParallel parallel = {});

  /// Calls `proceed` after each step, and returns false as soon as that does.
  bool learn(const EditExamples& examples, std::int64_t steps, std::int64_t batch, Rng& rng,
             const std::function<bool()>& proceed);

  /// The fraction of the examples' squared change that it predicted in the last tenth of learn().
  double explained(std::int32_t edit) const;
  /// The examples' mean squared change, for intensities in [0, 1].
  double usual_change(std::int32_t edit) const;
  /// On the examples, the squared error of apply(), as a fraction of the squared change it makes.
  double disagreement(std::int32_t edit) const;
  ImageSet apply(const ImageSet& pictures, std::int32_t edit) const;

 private:
  struct Level {
    std::shared_ptr<Layer> down, up;
    Tensor bias;  // [edits + 1, channels]. The last row is for being mirrored.
  };
  // Sums over one edit's pairs, of the squared change and of the squared error in predicting it.
  struct Totals {
    double pairs = 0, change = 0, error = 0;
  };

  double gain(std::int32_t edit) const;
  Tensor change(const Tensor& pictures, const Tensor& conditions) const;

  Frame frame_;
  DataParallel parallel_;
  std::vector<Level> levels_;
  std::shared_ptr<Layer> middle_;
  std::vector<Totals> totals_;
};

}  // namespace polyad
