// Decisions about a whole set of pictures. Each function adds to the set's notes and warnings.
#pragma once

#include <string>
#include <vector>

#include "io/pictures/picture_reader.hpp"

namespace polyad {

/// Throws unless pictures of this size are allowed. A side of 0 is not known yet.
void require_allowed_size(const PictureShape& shape, const ImageOptions& options);

/// Chooses the size, the channels and the white level. `groups` must not be empty.
PictureLayout settle_layout(const std::vector<PictureGroup>& groups, const ImageOptions& options,
                            ImageSet& set);

/// Throws, naming every corrupt picture, unless the options allow them. `problems` are their
/// messages.
void report_corrupt_pictures(const PictureSource& source, const std::vector<std::string>& problems,
                             const ImageOptions& options, ImageSet& set);

/// Warns or throws if pictures came out blank, dark or clipped. `findings` has one entry for each
/// of the source's pictures.
void report_flaws(const PictureSource& source, const std::vector<PictureFinding>& findings,
                  const std::vector<PictureGroup>& groups, const ImageOptions& options,
                  ImageSet& set);

}  // namespace polyad
