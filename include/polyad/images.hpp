// Sets of pictures, and their labels.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "polyad/progress.hpp"
#include "polyad/table.hpp"

#pragma GCC visibility push(default)
namespace polyad {

/// Pictures of one size, as u8 of shape (count, height, width, channels). The pixels never change
/// and are shared by copies. Those of a large set stay on disk.
class ImageSet {
 public:
  ImageSet() = default;
  ImageSet(const Shape& shape, std::vector<std::uint8_t> pixels);
  /// Views pixels that `owner` keeps alive.
  ImageSet(const Shape& shape, std::span<const std::uint8_t> pixels,
           std::shared_ptr<const void> owner);
  /// Rounds intensities from 0 to 1. Those outside are clipped, and NaN is black.
  explicit ImageSet(const Tensor& intensities);

  const Shape& shape() const { return shape_; }
  std::int64_t count() const { return shape_[0]; }
  std::int64_t height() const { return shape_[1]; }
  std::int64_t width() const { return shape_[2]; }
  std::int64_t channels() const { return shape_[3]; }

  std::span<const std::uint8_t> pixels() const { return pixels_; }
  std::span<const std::uint8_t> picture(std::int64_t index) const;
  Tensor to_tensor() const;  ///< f32 intensities from 0 to 1.

  std::string source;                 ///< The file or folder that they were read from.
  std::vector<std::string> files;     ///< For a folder: each picture's path within it.
  std::vector<std::string> skipped;   ///< For a folder: the paths of corrupt pictures left out.
  std::vector<std::string> notes;     ///< Whatever was skipped, converted or assumed.
  std::vector<std::string> warnings;  ///< Doubts that could change a result, each with its remedy.
  /// The stored value that was taken for white, or 0 for 8-bit pictures that were read as they are.
  std::int64_t white_level = 0;

 private:
  Shape shape_{0, 0, 0, 0};
  std::span<const std::uint8_t> pixels_;
  std::shared_ptr<const void> owner_;
};

/// A copy of the pictures with these indices, in this order, along with their `files`.
ImageSet take_pictures(const ImageSet& images, std::span<const std::int64_t> rows);

/// What shows through transparent pixels. `ignore` drops the alpha channel instead. `automatic` is
/// white, but refuses a set if that leaves a tenth of its pictures blank.
enum class Background { white, black, ignore, grey, automatic };

struct ImageOptions {
  /// The size to scale to. 0 keeps the pictures' own, or the commonest if they differ. A picture
  /// of other proportions is cropped at its margins, and never stretched.
  std::int64_t height = 0, width = 0;
  /// The size of the central part to cut out first, in the source's pixels. 0 keeps everything.
  std::int64_t crop_height = 0, crop_width = 0;
  /// 1, 3, or 4 for colour with alpha. 0 is grey if every picture is, and otherwise colour.
  int channels = 0;
  bool skip_corrupt = false;  ///< Leave out the pictures that cannot be decoded.
  std::string cache_folder;   ///< Where to keep a folder's decoded pictures, if anywhere.
  ProgressCallback progress;
  Background background = Background::automatic;
  std::string array;  ///< Which array of an NPZ file to read.
  Ranks ranks;        ///< Each rank gets one stretch of the pictures, which may be empty.
  /// The stored value that is white, such as 4095 for 12-bit data in 16-bit files. 0 finds one for
  /// the whole set, and 65535 keeps each format's own.
  std::int64_t white_level = 0;
  /// A result with a longer side is refused before any picture is scaled. 0 allows any size.
  std::int64_t largest_side = 0;
  /// If 8-bit pictures have values above `white_level`, take 255 for white instead. A model that
  /// was trained on masks of 0 and 1 can then read its own samples, which go up to 255.
  bool allow_full_range = false;
  /// Choose 4 channels if a tenth of the pictures have transparent parts, unless `channels` or
  /// `background` is given.
  bool keep_alpha = false;
};

/// Reads a folder of pictures (nested or not), one picture, an IDX file, or a u8 NPY or NPZ array
/// of shape (N, H, W) or (N, H, W, C). The result has 1 or 3 channels, unless the options ask for
/// alpha. Its colours are not multiplied by alpha, and are black wherever alpha is 0.
ImageSet read_images(const std::string& path, const ImageOptions& options = {});

/// Writes the pictures side by side, `columns` to a row. 0 makes the sheet about square.
void write_png(const std::string& path, const ImageSet& images, std::int64_t columns = 0);
/// The bytes of the file that write_png would write.
std::string encode_png(const ImageSet& images, std::int64_t columns = 0);
/// Writes a NumPy array of u8, with the shape (count, height, width, channels).
void write_npy(const std::string& path, const ImageSet& images);

/// One way of labelling pictures, such as "colour".
struct Attribute {
  std::string name;
  std::vector<std::string> values;   ///< Sorted; numbers and bins by their value.
  std::vector<std::int32_t> labels;  ///< For each picture an index into `values`, or -1 for none.
};

std::vector<std::string> attribute_names(const std::vector<Attribute>& attributes);

struct Labels {
  std::vector<Attribute> attributes;
  std::vector<std::string> notes;     ///< How rows were matched to pictures, and what was left out.
  std::vector<std::string> warnings;  ///< Doubts that could change a result, each with its remedy.
};

/// Whether labels that differ only in their case or a full stop are one value. With `automatic`
/// they are only if all such spellings in the column are rare, and longer than two characters.
enum class LabelCase { automatic, keep, ignore };

/// Divides a numeric attribute. The edges 18 and 35 give the values "under18", "18to35" and
/// "35plus". A number on an edge goes to the higher bin, and a bin without pictures is left out.
/// Labels that are such names already may stand among the numbers.
struct Bins {
  std::string attribute;
  std::vector<double> edges;
};

struct LabelOptions {
  /// The attributes to use, in this order. Default: every column that looks like one. For labels
  /// from folders or from a file without names, new names for the levels or columns.
  std::vector<std::string> attributes;
  std::string file_column;  ///< The column of file names, or "none". Default: detected.
  TableFormat format;
  Ranks ranks;  ///< Those that read the pictures together. Each gets its own pictures' labels.
  LabelCase label_case = LabelCase::automatic;
  std::vector<Bins> bins;
  /// Takes the labels from the pictures' paths instead of a table, as "{age}_{gender}_*" does.
  std::string name_pattern;
  /// The attributes of the model that the labels are for. Numbers go into the bins that it has.
  std::vector<Attribute> model_attributes;
};

/// Reads a table, an IDX or NPY file, or a CelebA list. Rows are matched to pictures by a column of
/// file names where there is one, else by order. With an empty path, uses a labels file that lies
/// with the pictures, or else the names of the nested folders.
Labels read_labels(const std::string& path, const ImageSet& images,
                   const LabelOptions& options = {});

/// Whether there is a labels file with the pictures, or nested folders, for read_labels to use.
bool has_labels_nearby(const ImageSet& images);

}  // namespace polyad
#pragma GCC visibility pop
