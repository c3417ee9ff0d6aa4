#include "vae/model/frame.hpp"

#include <functional>
#include <numeric>

#include "autograd/state.hpp"
#include "backend/backend.hpp"
#include "backend/device.hpp"
#include "backend/formulas.hpp"
#include "core/threads/parallel.hpp"
#include "core/watch.hpp"
#include "polyad/require.hpp"

namespace polyad {
namespace {

constexpr auto level_of = [](float intensity) {
  const float level = intensity * 255 + 0.5F;
  return static_cast<std::uint8_t>(level > 0 ? level : 0);  // NaN is black.
};

// from [count] -> to [count]. It works in blocks, because at -O2 compilers vectorise only loops of
// a fixed length.
template <class From, class To, class Convert>
void convert_run(const From* __restrict from, To* __restrict to, std::int64_t count,
                 Convert convert) {
  constexpr std::int64_t block = 16;
  if (count < block) {
    std::transform(from, from + count, to, convert);
    return;
  }
  for (std::int64_t next = 0; next < count; next += block) {
    const std::int64_t start = std::min(next, count - block);  // The last block may overlap.
    for (std::int64_t i = 0; i < block; ++i) to[start + i] = convert(from[start + i]);
  }
}

// from [pixels, 4], multiplied by alpha -> to [pixels, 4], which is not.
void divide_by_alpha(const float* from, std::uint8_t* to, std::int64_t pixels) {
  // A sigmoid never reaches 0 or 1. Without this margin, a haze would lie around every sprite.
  constexpr float margin = 1.0F / 32;
  for (std::int64_t at = 0; at < 4 * pixels; at += 4) {
    const float alpha = from[at + 3];
    for (int channel = 0; channel < 3; ++channel)
      to[at + channel] = alpha > margin ? level_of(std::min(from[at + channel] / alpha, 1.0F)) : 0;
    to[at + 3] = alpha > 1 - margin ? 255 : alpha > margin ? level_of(alpha) : 0;
  }
}

template <class Body>
void for_each_picture(std::int64_t count, const Body& body) {
  constexpr std::int64_t per_task = 8;
  parallel_for((count + per_task - 1) / per_task, [&](std::int64_t task, int /*worker*/) {
    const std::int64_t last = std::min(count, (task + 1) * per_task);
    for (std::int64_t index = task * per_task; index < last; ++index) body(index);
  });
}

}  // namespace

void multiply_by_alpha(float* values, std::int64_t pixels) {
  for (float* pixel = values; pixel < values + 4 * pixels; pixel += 4) {
    for (int channel = 0; channel < 3; ++channel) pixel[channel] *= pixel[3];
  }
}

void store_levels(const float* from, std::uint8_t* to, std::int64_t pixels, std::int64_t channels) {
  if (channels == 4) return divide_by_alpha(from, to, pixels);
  convert_run(from, to, pixels * channels, level_of);
}

Frame::Frame(const Shape& picture, int depth) : picture_(picture), padded_(picture), depth_(depth) {
  for (const int axis : {0, 1}) {
    require(picture[axis] >= 1 && picture[axis] <= largest_side, "the pictures are ", picture[1],
            " by ", picture[0], " pixels, but each side must be from 1 to ", largest_side,
            "; scale them with --size");
    const std::int64_t multiple = std::int64_t{1} << depth;
    padded_[axis] = (picture[axis] + multiple - 1) / multiple * multiple;
  }
  require(picture[2] == 1 || picture[2] == 3 || picture[2] == 4,
          "pictures need 1, 3 or 4 channels, not ", picture[2]);
  const std::int64_t top = (padded_[0] - picture[0]) / 2;
  const std::int64_t left = (padded_[1] - picture[1]) / 2;
  corner_ = (top * padded_[1] + left) * picture[2];
}

Frame Frame::for_dcgan(const Shape& picture) {
  const std::int64_t side = std::min(largest_side, std::max(picture[0], picture[1]));
  int depth = 2;
  while ((std::int64_t{5} << depth) < side) ++depth;
  return {picture, depth};
}

Tensor Frame::load(const ImageSet& images, std::span<const std::int64_t> rows) const {
  const Stage stage("pictures to a batch");
  require(picture_shape(images) == picture_, "the pictures have the shape ", picture_shape(images),
          " (height, width, channels), but the model takes ", picture_);
  Tensor batch = empty(batch_of(std::ssize(rows), padded_));
  const std::int64_t height = picture_[0], size = padded_.size();
  const std::int64_t line = picture_[1] * picture_[2], padded_line = padded_[1] * padded_[2];
  const auto place = [&]<class T>(std::int64_t index, T* all, auto convert) {
    const std::uint8_t* const from = images.picture(rows[index]).data();
    T* const to = all + index * size;
    if (size != height * line) std::fill_n(to, size, T{0});
    for (std::int64_t y = 0; y < height; ++y)
      convert_run(from + y * line, to + corner_ + y * padded_line, line, convert);
  };
  // Bytes reach a device in a quarter of the time.
  if (current_device() != nullptr && picture_[2] != 4) {
    Tensor words = empty({(batch.size() + 3) / 4}, DType::i32);
    auto* const levels =
        reinterpret_cast<std::uint8_t*>(words.mutable_values<std::int32_t>().data());
    for_each_picture(std::ssize(rows),
                     [&](std::int64_t index) { place(index, levels, std::identity()); });
    backend().unpack_levels(batch.size(), raw(words), static_cast<float*>(raw(batch)));
    return batch;
  }
  float* const values = batch.mutable_values<float>().data();
  for_each_picture(std::ssize(rows), [&](std::int64_t index) {
    place(index, values, [](std::uint8_t level) { return intensity_of(level); });
    if (picture_[2] == 4) multiply_by_alpha(values + index * size, size / 4);
  });
  return batch;
}

void Frame::store(const Tensor& intensities, std::span<std::uint8_t> pixels) const {
  const Stage stage("batch to pictures");
  const std::int64_t count = intensities.shape()[0];
  require(intensities.shape() == batch_of(count, padded_), "the decoder gave the shape ",
          intensities.shape(), " instead of ", batch_of(count, padded_));
  const float* const values = intensities.values<float>().data();
  const std::int64_t height = picture_[0], size = padded_.size();
  const std::int64_t line = picture_[1] * picture_[2], padded_line = padded_[1] * padded_[2];
  for_each_picture(count, [&](std::int64_t index) {
    for (std::int64_t y = 0; y < height; ++y) {
      store_levels(values + index * size + corner_ + y * padded_line,
                   pixels.data() + (index * height + y) * line, picture_[1], picture_[2]);
    }
  });
}

std::vector<std::int64_t> all_rows(std::int64_t count) {
  std::vector<std::int64_t> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

}  // namespace polyad
