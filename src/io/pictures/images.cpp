#include "polyad/images.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/watch.hpp"
#include "io/array.hpp"
#include "io/file_kind.hpp"
#include "io/names.hpp"
#include "io/pictures/picture_source.hpp"
#include "loading/common_file.hpp"

namespace polyad {
namespace {

const Array& picture_array(const ArrayFile& file, const std::string& source) {
  const Array* chosen = file.arrays.data();
  std::vector<std::string> names;
  for (const Array& array : file.arrays) {
    if (array.shape.rank() < 3) continue;
    chosen = &array;
    names.push_back(array.name);
  }
  require(names.size() <= 1, source, " holds several arrays of pictures (", list_names(names),
          "); choose one with --image-array");
  const Shape& shape = chosen->shape;
  require(shape.rank() == 3 || shape.rank() == 4, source, " has the shape ", shape,
          ", but pictures need (N, H, W) or (N, H, W, C)",
          shape.rank() == 1 ? "; is it the labels file?" : "");
  require(shape.size() > 0, source, " is empty: its shape is ", shape);
  require(shape.rank() == 3 || shape[3] <= 4, source, " has the shape ", shape,
          ", but the channels, at most 4, must come last: transpose it to (N, H, W, C)");
  require(chosen->type.kind == 'u' && chosen->type.size == 1, source, " holds ", chosen->type,
          " values, but pictures must be u8: scale them to 0..255 and save them as uint8");
  return *chosen;
}

Picture picture_at(const Array& array, const PictureShape& shape, std::int64_t index) {
  const char* data = array.data.view.data();
  if (!array.fortran_order)
    return {shape, {data + index * shape.bytes(), data + (index + 1) * shape.bytes()}};
  Picture picture{shape, std::vector<std::uint8_t>(shape.bytes())};
  for (std::int64_t i = 0; i < shape.bytes(); ++i) {
    const std::int64_t c = i % shape.channels, x = i / shape.channels % shape.width,
                       y = i / shape.channels / shape.width;
    picture.pixels[i] = data[index + array.shape[0] * (y + shape.height * (x + shape.width * c))];
  }
  return picture;
}

}  // namespace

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

bool holds_pictures(const Bytes& file, const std::string& name) {
  if (const std::optional<ArrayFile> arrays = parse_arrays(file, "", name)) {
    return std::ranges::any_of(arrays->arrays,
                               [](const Array& array) { return array.shape.rank() >= 3; });
  }
  return has_picture_extension(name) || describe_file(file.view).ends_with("picture");
}

ImageSet parse_images(const Bytes& file, const ImageOptions& options, const std::string& name) {
  ImageSet set;
  set.source = name;
  const std::optional<ArrayFile> arrays = parse_arrays(file, options.array, name);
  if (!arrays) {
    require(is_pnm(file.view) || file.view.starts_with("BM") || holds_pictures(file, name), name,
            " is not a picture, an IDX file or an NPY array",
            file.view.empty() ? ": it is empty" : "");
    const Picture picture = decode_picture(file.view, name);
    PictureSource source{{picture.shape},
                         {""},
                         [&](std::int64_t) { return picture; },
                         Shares::even(options.ranks, 1)};
    set.files.assign(source.shares.count(), name.substr(name.rfind('/') + 1));
    return convert_in_spool(source, options, std::move(set));
  }
  const Array& array = picture_array(*arrays, name);
  const PictureShape shape{array.shape[1], array.shape[2],
                           array.shape.rank() == 4 ? array.shape[3] : 1};
  require_within_limits(shape, name);
  PictureSource source{{shape},
                       std::vector<std::string>(array.shape[0]),
                       [&](std::int64_t index) { return picture_at(array, shape, index); },
                       Shares::even(options.ranks, array.shape[0])};
  if (array.shape.rank() == 3 && (shape.width == 3 || shape.width == 4)) {
    set.notes.emplace_back("if this is one colour picture, give it the shape (1, H, W, C)");
  }
  const Bytes own{array.data.view.substr(source.shares.first() * shape.bytes(),
                                         source.shares.count() * shape.bytes()),
                  array.data.owner};
  if (!on_any_rank(options.ranks,
                   own.view.find_first_not_of(std::string_view("\0\1", 2)) < SIZE_MAX)) {
    set.notes.emplace_back("every value is 0 or 1, which is black; white is 255");
  }
  ImageSet trial = set;
  const bool is_uncropped = options.crop_height == 0 && options.crop_width == 0;
  if (is_uncropped && !array.fortran_order && target_shape(source, options, trial) == shape) {
    return with_pixels(std::move(set), set_shape(source.shares.count(), shape), own);
  }
  return convert_in_spool(source, options, std::move(set));
}

ImageSet read_images(const std::string& path, const ImageOptions& options) {
  const Stage stage("read pictures");
  require(options.channels == 0 || options.channels == 1 || options.channels == 3,
          "pictures have 1 or 3 channels, not ", options.channels);
  require(std::min({options.height, options.width, options.crop_height, options.crop_width}) >= 0,
          "a picture's size cannot be negative");
  return together(options.ranks, [&] {
    const bool is_there = path == "-" || path_exists(path);
    require_same(options.ranks, path,
                 is_folder(path) ? "a folder"
                 : is_there      ? "a file"
                                 : "missing");
    return is_folder(path)
               ? read_folder(path, options)
               : parse_images(read_common_file(path, options.ranks), options, display_name(path));
  });
}

}  // namespace polyad
