#include "vae/detail/distortion.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "polyad/ops.hpp"
#include "vae/model/frame.hpp"

namespace polyad {
namespace {

// The indices along one side, scaled about its middle and then shifted at random.
Tensor indices(std::int64_t length, double scale, std::int64_t most_shift, Rng& rng) {
  const std::int64_t shift = rng.below(2 * most_shift + 1) - most_shift;
  const double middle = static_cast<double>(length - 1) / 2;
  Tensor result = empty({length}, DType::i32);
  double place = -middle;
  for (std::int32_t& index : result.mutable_values<std::int32_t>()) {
    const std::int64_t source = std::llround(middle + scale * place++) + shift;
    index = static_cast<std::int32_t>(std::clamp<std::int64_t>(source, 0, length - 1));
  }
  return result;
}

}  // namespace

Distortion Distortion::slight(const Shape& picture, Rng& rng) {
  Distortion result;
  result.rows_ = indices(picture[0], 1, std::min<std::int64_t>(2, picture[0] / 8), rng);
  result.columns_ = indices(picture[1], 1, std::min<std::int64_t>(2, picture[1] / 8), rng);
  return result;
}

Distortion Distortion::strong(const Shape& picture, Rng& rng) {
  const auto factor = [&] { return std::exp(0.5 * (rng.uniform() - 0.5)); };
  Distortion result;
  result.rows_ = indices(picture[0], factor(), picture[0] / 8, rng);
  const double direction = rng.below(2) == 0 ? 1 : -1;
  result.columns_ = indices(picture[1], direction * factor(), picture[1] / 8, rng);
  result.brightness_ = factor();
  return result;
}

Tensor Distortion::operator()(const Tensor& pictures) const {
  const Tensor moved = gather(gather(pictures, rows_, 1), columns_, 2);
  return brightness_ == 1 ? moved : brightness_ * moved;
}

Tensor padded_for_dcgan(const Tensor& pictures) {
  const Shape& shape = pictures.shape();
  const Frame frame = Frame::for_dcgan({shape[1], shape[2], shape[3]});
  Tensor result = pictures;
  for (const int axis : {1, 2}) {
    const std::int64_t extra = frame.padded()[axis - 1] - shape[axis];
    if (extra == 0) continue;
    const Tensor last = cast(full({extra}, static_cast<double>(shape[axis] - 1)), DType::i32);
    result = concatenate({result, gather(result, last, axis)}, axis);
  }
  return result;
}

}  // namespace polyad
