#include "io/pictures/picture_source.hpp"

#include <algorithm>

#include "io/files/file_kind.hpp"
#include "polyad/require.hpp"
#include "polyad/text.hpp"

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
  return *chosen;
}

void require_pictures(const Array& array, const std::string& source) {
  const Shape& shape = array.shape;
  require(shape.rank() == 3 || shape.rank() == 4, source, " has the shape ", shape,
          ", but pictures need (N, H, W) or (N, H, W, C)",
          shape.rank() == 1 ? "; is it the labels file?" : "");
  require(shape.size() > 0, source, " is empty: its shape is ", shape);
  require(shape.rank() == 3 || shape[3] <= 4, source, " has the shape ", shape,
          ", but the channels, at most 4, must come last: transpose it to (N, H, W, C)");
  require(array.type.kind == 'u' && array.type.size == 1, source, " holds ", array.type,
          " values, but pictures must be u8: scale them to 0..255 and save them as uint8");
}

DecodedPicture picture_at(const Array& array, const PictureShape& shape, std::int64_t index) {
  const char* data = array.data.view.data();
  if (!array.fortran_order)
    return {shape, {data + index * shape.bytes(), data + (index + 1) * shape.bytes()}};
  DecodedPicture picture{shape, std::vector<std::uint8_t>(shape.bytes())};
  for (std::int64_t i = 0; i < shape.bytes(); ++i) {
    const std::int64_t c = i % shape.channels, x = i / shape.channels % shape.width,
                       y = i / shape.channels / shape.width;
    picture.pixels[i] = data[index + array.shape[0] * (y + shape.height * (x + shape.width * c))];
  }
  return picture;
}

}  // namespace

std::string PictureSource::name_of(std::int64_t index) const {
  return files.empty() ? join_text("picture ", index + 1) : files[index];
}

PictureSource folder_source(const std::string& folder, const std::vector<std::string>& files) {
  const auto with = [&](auto parse) {
    return [folder, &files, parse](std::int64_t index) {
      return parse(read_file(folder + '/' + files[index]).view, files[index]);
    };
  };
  return {folder, std::ssize(files), files, with(peek_picture), with(decode_picture)};
}

bool holds_pictures(const Bytes& file, const std::string& name) {
  if (const std::optional<ArrayFile> arrays = parse_arrays(file, "", name)) {
    return std::ranges::any_of(arrays->arrays,
                               [](const Array& array) { return array.shape.rank() >= 3; });
  }
  return has_picture_extension(name) || describe_file(file.view).ends_with("picture");
}

PictureSource file_source(const Bytes& file, const std::string& array_name,
                          const std::string& name) {
  const std::optional<ArrayFile> arrays = parse_arrays(file, array_name, name);
  if (!arrays) {
    require(is_pnm(file.view) || file.view.starts_with("BM") || holds_pictures(file, name), name,
            " is not a picture, an IDX file or an NPY array",
            file.view.empty() ? ": it is empty" : "");
    return {name,
            1,
            {name.substr(name.rfind('/') + 1)},
            [=](std::int64_t) { return peek_picture(file.view, name); },
            [=](std::int64_t) { return decode_picture(file.view, name); }};
  }
  return array_source(picture_array(*arrays, name), name);
}

PictureSource array_source(const Array& array, const std::string& name) {
  require_pictures(array, name);
  const PictureShape shape{array.shape[1], array.shape[2],
                           array.shape.rank() == 4 ? array.shape[3] : 1};
  require_within_limits(shape, name);
  PictureSource source{name,
                       array.shape[0],
                       {},
                       [=](std::int64_t) { return shape; },
                       [=](std::int64_t index) { return picture_at(array, shape, index); }};
  if (!array.fortran_order) source.pixels = array.data;
  if (array.shape.rank() == 3 && (shape.width == 3 || shape.width == 4))
    source.notes.emplace_back("if this is one colour picture, give it the shape (1, H, W, C)");
  return source;
}

}  // namespace polyad
