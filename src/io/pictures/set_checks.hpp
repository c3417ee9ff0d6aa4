// What is decided for a whole set of pictures. Each adds to the set's notes and warnings.
#pragma once

#include <string>
#include <vector>

#include "io/pictures/picture_reader.hpp"

namespace polyad {

/// Throws unless pictures of this size are allowed. A side of 0 is not known yet.
void require_allowed_size(const PictureShape& shape, const ImageOptions& options);

/// The size, channels and white level, from the options and at least one group.
PictureLayout settle_layout(const std::vector<PictureGroup>& groups, const ImageOptions& options,
                            ImageSet& set);

/// Throws, naming every corrupt picture, unless the options allow them. `problems` are their
/// messages.
void judge_problems(const PictureSource& source, const std::vector<std::string>& problems,
                    const ImageOptions& options, ImageSet& set);

/// Warns or throws if the pictures might train as nonsense. There is a finding for each of the
/// source's.
void judge_flaws(const PictureSource& source, const std::vector<PictureFinding>& findings,
                 const std::vector<PictureGroup>& groups, const ImageOptions& options,
                 ImageSet& set);

}  // namespace polyad
