// Pictures to and from tensors, and on to a PNG file.
#include <algorithm>
#include <cmath>

#include "io/arrays/array_writer.hpp"
#include "polyad/images.hpp"
#include "polyad/require.hpp"

namespace polyad {
namespace {

std::vector<std::uint8_t> levels_of(const Tensor& intensities) {
  require(intensities.rank() == 4, "ImageSet: the tensor has shape ", intensities.shape(),
          ", not [count, height, width, channels]");
  std::vector<std::uint8_t> levels(intensities.size());
  std::ranges::transform(intensities.to_vector(), levels.begin(), [](double intensity) {
    return static_cast<std::uint8_t>(intensity > 0 ? std::round(255 * std::min(intensity, 1.0))
                                                   : 0);
  });
  return levels;
}

}  // namespace

ImageSet::ImageSet(const Tensor& intensities)
    : ImageSet(intensities.shape(), levels_of(intensities)) {}

Tensor ImageSet::to_tensor() const {
  Tensor intensities = empty(shape_);
  std::ranges::transform(pixels_, intensities.mutable_values<float>().begin(),
                         [](std::uint8_t level) { return static_cast<float>(level) / 255; });
  return intensities;
}

std::string encode_png(const ImageSet& images, std::int64_t columns) {
  require(!images.pixels().empty(), "there are no pictures to write as PNG");
  require(columns >= 0, "a sheet of pictures cannot have ", columns, " columns");
  require(images.channels() <= 4, "a PNG picture has at most 4 channels, not ", images.channels());
  const std::int64_t count = images.count(), height = images.height();
  if (columns == 0) columns = std::llround(std::ceil(std::sqrt(static_cast<double>(count))));
  columns = std::min(columns, count);
  const std::int64_t rows = (count + columns - 1) / columns;
  const std::int64_t line = images.width() * images.channels();
  std::vector<std::uint8_t> sheet(rows * height * columns * line);
  for (std::int64_t index = 0; index < count; ++index) {
    for (std::int64_t y = 0; y < height; ++y) {
      const std::int64_t start =
          ((index / columns * height + y) * columns + index % columns) * line;
      std::ranges::copy(images.picture(index).subspan(y * line, line), sheet.begin() + start);
    }
  }
  return encode_png(rows * height, columns * images.width(), images.channels(), sheet);
}

void write_png(const std::string& path, const ImageSet& images, std::int64_t columns) {
  write_file(path, encode_png(images, columns));
}

}  // namespace polyad
