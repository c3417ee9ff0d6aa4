// The retoucher: a small U-Net that makes one of several local edits, such as adding sunglasses.
// It has only convolutions, so it makes the edit wherever it finds the right place for it.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "polyad/nn.hpp"
#include "vae/model/frame.hpp"

namespace polyad {

class Retoucher : public Module {
 public:
  /// `picture` is (height, width, channels).
  Retoucher(const Shape& picture, std::int64_t edit_count, Rng& rng);

  /// pictures [batch, height, width, channels] in [0, 1], and an edit for each as i32 [batch] ->
  /// what to add to the pictures
  Tensor operator()(const Tensor& pictures, const Tensor& edits) const;

 private:
  struct Level {
    std::shared_ptr<Layer> down, up;
    Tensor bias;  // [edits, channels]
  };
  std::vector<Level> levels_;
  std::shared_ptr<Layer> middle_;
};

}  // namespace polyad
