// Reading a range of a source's pictures. The results of consecutive ranges can be concatenated.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "io/pictures/levels.hpp"
#include "io/pictures/picture_source.hpp"

namespace polyad {

/// Pictures of one shape. A list may hold several groups of the same shape.
struct PictureGroup {
  PictureShape shape;
  std::int64_t count = 0;
  int greatest = 0;  ///< Their greatest value. It may be too low once the white level is settled.
  /// How many have transparent parts. It may be too low once it is enough to keep alpha.
  std::int64_t transparent = 0;
};

/// Whether the options leave it to the pictures if the set keeps its alpha.
inline bool may_keep_alpha(const ImageOptions& options) {
  return options.keep_alpha && options.channels == 0 && options.background == Background::automatic;
}

/// A stray transparent picture among photos is no reason to learn alpha.
inline bool is_enough_for_alpha(std::int64_t transparent, std::int64_t pictures) {
  return transparent * 10 >= pictures;
}

/// The shape and the white level that all the pictures of a set are converted to.
struct PictureLayout {
  PictureShape shape;
  int white_level = 0;
};

using PixelWriter = std::function<void(std::string_view)>;

/// Works on all threads, and goes on past corrupt pictures, so that they can all be named.
class PictureReader {
 public:
  /// Reads the pictures [first, last).
  PictureReader(const PictureSource& source, std::int64_t first, std::int64_t last,
                const ImageOptions& options);

  /// The first pass, which finds the pictures' shapes, greatest values and transparency.
  std::vector<PictureGroup> survey();
  /// The second pass, which writes the pictures that are not corrupt, a few at a time. May be
  /// repeated if `write` throws.
  void convert(const PictureLayout& layout, const PixelWriter& write);
  /// Returns the source's own pixels if they need no change. convert() can then be skipped.
  std::optional<Bytes> view(const PictureLayout& layout);

  /// For each picture of the range: empty unless it is corrupt.
  const std::vector<std::string>& problems() const { return problems_; }
  /// For each picture of the range, once it has been converted or viewed.
  const std::vector<PictureFinding>& findings() const { return findings_; }

 private:
  /// Calls work(i) for each picture of [from, to) that is not corrupt. 0 is the range's first.
  void try_each(std::int64_t from, std::int64_t to, const std::function<void(std::int64_t)>& work);

  const PictureSource& source_;
  const ImageOptions& options_;
  std::int64_t first_, count_;
  std::vector<std::string> problems_;
  std::vector<PictureFinding> findings_;
};

}  // namespace polyad
