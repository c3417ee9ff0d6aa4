// Moving pictures between bytes and the padded tensors that the networks see.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "polyad/images.hpp"
#include "polyad/tensor.hpp"
#include "polyad/vae.hpp"

namespace polyad {

/// Pads pictures, so that a network can halve their sides `depth` times. Each picture lies in the
/// middle of a black frame.
///
/// With 4 channels, the tensor's colours are multiplied by alpha, and the bytes' are not. So a
/// colour counts only as far as it shows, the frame is transparent, and tensors can be blended.
class Frame {
 public:
  static constexpr std::int64_t largest_side = largest_vae_side;

  /// The shape is (height, width, channels).
  Frame(const Shape& picture, int depth);
  /// Chooses the depth that leaves at most 5 by 5 pixels: 3 for sides of 28 or 32, and 4 for 64.
  static Frame for_dcgan(const Shape& picture);

  const Shape& picture() const { return picture_; }
  const Shape& padded() const { return padded_; }
  int depth() const { return depth_; }
  /// How many pictures a trained network takes at once.
  std::int64_t batch_size() const {
    return std::clamp<std::int64_t>((3 << 17) / padded_.size(), 1, 256);
  }

  /// The pictures in `rows` -> [rows.size(), padded height, padded width, channels], in [0, 1].
  Tensor load(const ImageSet& images, std::span<const std::int64_t> rows) const;
  /// The reverse. It cuts the frame off, and rounds into `pixels` [count, height, width, channels].
  void store(const Tensor& intensities, std::span<std::uint8_t> pixels) const;

 private:
  Shape picture_, padded_;
  int depth_;
  std::int64_t corner_;  // The offset of the picture's first value within the padded one.
};

/// values [pixels, 4], in place.
void multiply_by_alpha(float* values, std::int64_t pixels);
/// Rounds intensities [pixels, channels] to levels. With four channels, it divides by alpha again.
void store_levels(const float* from, std::uint8_t* to, std::int64_t pixels, std::int64_t channels);

inline Shape picture_shape(const ImageSet& images) {
  return {images.height(), images.width(), images.channels()};
}

inline Shape batch_of(std::int64_t count, const Shape& picture) {
  return {count, picture[0], picture[1], picture[2]};
}

/// Calls visit(first, part) for consecutive parts of the items, each small enough for one batch.
template <class Visit>
void in_batches(std::span<const std::int64_t> items, const Frame& frame, const Visit& visit) {
  const auto size = static_cast<std::size_t>(frame.batch_size());
  for (std::size_t first = 0; first < items.size(); first += size) {
    visit(first, items.subspan(first, std::min(size, items.size() - first)));
  }
}

/// 0, 1, ..., count - 1.
std::vector<std::int64_t> all_rows(std::int64_t count);

}  // namespace polyad
