// Keeping a folder's decoded pictures for the next run.
#pragma once

#include <optional>
#include <string>

#include "io/pictures/folder.hpp"
#include "polyad/files.hpp"
#include "polyad/images.hpp"

namespace polyad {

/// One private file for each folder, choice of options and range of pictures: the pixels, then
/// JSON, then the JSON's length. A file counts only once it has that ending.
class PictureCache {
 public:
  /// For the listing's pictures [first, last). Tidies the cache's folder, if there is one.
  PictureCache(const std::string& folder, const FolderListing& listing, std::int64_t first,
               std::int64_t last, const ImageOptions& options);
  /// Removes an unfinished file.
  ~PictureCache();
  PictureCache(const PictureCache&) = delete;
  PictureCache& operator=(const PictureCache&) = delete;

  const std::string& path() const { return path_; }
  /// Nothing if the file is absent, out of date or damaged.
  std::optional<ImageSet> load() const;

  /// These three make a new file, in this order. They throw Error if it cannot be written.
  void write(std::string_view pixels);
  Bytes pixels();
  void finish(const ImageSet& set);
  /// Gives an unfinished file's space back.
  void abandon();

 private:
  void create();

  std::string path_;
  const FolderListing& listing_;
  std::int64_t first_, last_;
  int descriptor_ = -1;
  std::size_t size_ = 0;
};

/// A set of these pixels, with the source, the file names and the notes of `description`.
ImageSet with_pixels(ImageSet description, const Shape& shape, const Bytes& pixels);

}  // namespace polyad
