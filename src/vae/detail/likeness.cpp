#include "vae/detail/likeness.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <span>
#include <vector>

#include "polyad/ops.hpp"
#include "polyad/require.hpp"
#include "vae/model/frame.hpp"

namespace polyad {
namespace {

constexpr double no_estimate = std::numeric_limits<double>::quiet_NaN();
constexpr std::int64_t most_pictures = 1000;
constexpr std::int64_t longest_side = 64;  // Larger pictures are shrunk first.
constexpr std::int64_t pixels_in_a_batch = 16384;

// The weights [3, 3, in, out] of a network that is never trained. Each filter sums to zero, and
// those of the first layer do so in each channel, so that they respond to edges and not to colour.
std::vector<Tensor> random_filters(std::int64_t channels) {
  Rng rng;
  std::vector<Tensor> layers;
  for (const std::int64_t width : {16, 32, 64, 64}) {
    const Tensor weight =
        reshape(randn({9, channels, width}, rng), {layers.empty() ? 9 : 9 * channels, -1});
    const double gain = std::sqrt(2 / (9 * static_cast<double>(channels)));
    layers.push_back(reshape(gain * (weight - mean(weight, 0)), {3, 3, channels, width}));
    channels = width;
  }
  return layers;
}

// [count, height, width, channels] -> [count, channels]
Tensor channel_means(const Tensor& maps) {
  return mean(reshape(maps, {maps.shape()[0], -1, maps.shape()[3]}), 1);
}

// pictures [count, height, width, channels] -> [count, features]
Tensor batch_features(const Tensor& pictures, const std::vector<Tensor>& layers) {
  const std::int64_t count = pictures.shape()[0];
  // A thumbnail of about 4 x 4 pixels holds the colours and the layout.
  const Size2d window(std::max<std::int64_t>(1, pictures.shape()[1] / 4),
                      std::max<std::int64_t>(1, pictures.shape()[2] / 4));
  std::vector<Tensor> parts{reshape(avg_pool2d(pictures, window), {count, -1})};
  Tensor maps = pictures;
  for (std::size_t layer = 0; layer < layers.size(); ++layer) {
    maps = conv2d(maps, layers[layer], {},
                  {.stride = layer == 0 ? 1 : 2, .padding = 1, .activation = Activation::relu()});
    // Contrast scales all the responses alike, and would outweigh everything else. So they are
    // divided by their mean, which counts as only a few features.
    const Tensor responses = channel_means(maps), strength = mean(responses, 1, true);
    parts.push_back(responses / (strength + 1e-4));
    parts.push_back(broadcast_to(strength, {count, responses.shape()[1] / 8}));
    // These saturate early, and so they notice faint noise where the picture should be flat.
    if (layer == 0) parts.push_back(channel_means(maps / (maps + 0.03)));
  }
  return concatenate(parts, 1);
}

// Returns f64 [count, features].
Tensor features(const ImageSet& images, const std::vector<Tensor>& layers) {
  std::vector<std::int64_t> rows = Rng().permutation(images.count());
  rows.resize(std::min(images.count(), most_pictures));
  const Size2d shrink((images.height() - 1) / longest_side + 1,
                      (images.width() - 1) / longest_side + 1);
  const std::size_t batch =
      std::max<std::int64_t>(1, pixels_in_a_batch / (images.height() * images.width()));
  std::vector<Tensor> parts;
  for (std::size_t first = 0; first < rows.size(); first += batch) {
    const auto some = std::span(rows).subspan(first, std::min(batch, rows.size() - first));
    Tensor pictures = take_pictures(images, some).to_tensor();
    if (shrink.height * shrink.width > 1) pictures = avg_pool2d(pictures, shrink);
    parts.push_back(batch_features(pictures, layers));
  }
  return cast(concatenate(parts, 0), DType::f64);
}

// The mean of a Gaussian kernel over all pairs of a row of a [m, features] and of b [n, features].
double mean_kernel(const Tensor& a, const Tensor& b) {
  const Tensor squared_distances =
      sum(square(a), 1, true) + sum(square(b), 1) - 2 * matmul(a, transpose(b));
  return mean(exp(squared_distances / (-2 * static_cast<double>(a.shape()[1])))).item();
}

// The same within one set. Leaving out each row's pair with itself makes the distance unbiased.
double mean_kernel(const Tensor& a) {
  const auto count = static_cast<double>(a.shape()[0]);
  return (count * mean_kernel(a, a) - 1) / (count - 1);
}

}  // namespace

double picture_distance(const ImageSet& real, const ImageSet& drawn) {
  if (real.count() < 2 || drawn.count() < 2) return no_estimate;
  require(picture_shape(real) == picture_shape(drawn), "picture_distance: the real pictures are ",
          picture_shape(real), ", but the drawn ones are ", picture_shape(drawn));
  const NoGrad no_grad;
  const std::vector<Tensor> layers = random_filters(real.channels());
  const Tensor of_real = features(real, layers), centre = mean(of_real, 0);
  // The real pictures set each feature's unit. The floors are for features that hardly vary.
  const Tensor deviation = sqrt(mean(square(of_real - centre), 0));
  const Tensor unit = deviation + 0.1 * mean(deviation) + 1e-4;
  const Tensor a = (of_real - centre) / unit, b = (features(drawn, layers) - centre) / unit;
  return 1000 * (mean_kernel(a) + mean_kernel(b) - 2 * mean_kernel(a, b));
}

double picture_detail(const ImageSet& images) {
  const std::int64_t height = images.height(), width = images.width(), depth = images.channels();
  // The border is left out, unless there is nothing else. Then a pixel beyond it repeats it.
  const std::int64_t top = height > 2 ? 1 : 0, left = width > 2 ? 1 : 0;
  std::int64_t total = 0, terms = 0;
  for (std::int64_t index = 0; index < images.count(); ++index) {
    const std::span<const std::uint8_t> levels = images.picture(index);
    for (std::int64_t y = top; y < height - top; ++y) {
      const std::int64_t up = y > 0 ? width * depth : 0, down = y + 1 < height ? width * depth : 0;
      for (std::int64_t x = left; x < width - left; ++x) {
        const std::int64_t back = x > 0 ? depth : 0, ahead = x + 1 < width ? depth : 0;
        const std::int64_t first = (y * width + x) * depth;
        for (std::int64_t at = first; at < first + depth; ++at, ++terms) {
          total += std::abs(4 * levels[at] - levels[at - up] - levels[at + down] -
                            levels[at - back] - levels[at + ahead]);
        }
      }
    }
  }
  return terms > 0 ? static_cast<double>(total) / static_cast<double>(terms) : no_estimate;
}

}  // namespace polyad
