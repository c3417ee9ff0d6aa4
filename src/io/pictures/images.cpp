// Sets of pictures, and their attributes.
#include "polyad/images.hpp"

#include "polyad/require.hpp"

namespace polyad {

ImageSet::ImageSet(const Shape& shape, std::vector<std::uint8_t> pixels) {
  const auto owner = std::make_shared<const std::vector<std::uint8_t>>(std::move(pixels));
  *this = ImageSet(shape, *owner, owner);
}

ImageSet::ImageSet(const Shape& shape, std::span<const std::uint8_t> pixels,
                   std::shared_ptr<const void> owner)
    : shape_(shape), pixels_(pixels), owner_(std::move(owner)) {
  require(shape.rank() == 4 && shape.size() == std::ssize(pixels), "ImageSet: ", pixels.size(),
          " bytes do not make pictures of shape ", shape, " (count, height, width, channels)");
}

std::span<const std::uint8_t> ImageSet::picture(std::int64_t index) const {
  require(index >= 0 && index < count(), "there is no picture ", index, " among ", count());
  const std::int64_t size = height() * width() * channels();
  return pixels_.subspan(index * size, size);
}

ImageSet take_pictures(const ImageSet& images, std::span<const std::int64_t> rows) {
  const Shape shape{std::ssize(rows), images.height(), images.width(), images.channels()};
  std::vector<std::uint8_t> pixels;
  pixels.reserve(shape.size());
  std::vector<std::string> files;
  for (const std::int64_t row : rows) {
    const std::span<const std::uint8_t> picture = images.picture(row);
    pixels.insert(pixels.end(), picture.begin(), picture.end());
    if (row < std::ssize(images.files)) files.push_back(images.files[row]);
  }
  ImageSet taken(shape, std::move(pixels));
  taken.files = std::move(files);
  return taken;
}

std::vector<std::string> attribute_names(const std::vector<Attribute>& attributes) {
  std::vector<std::string> names;
  names.reserve(attributes.size());
  for (const Attribute& attribute : attributes) names.push_back(attribute.name);
  return names;
}

}  // namespace polyad
