// How much drawn pictures are like real ones, measured without any trained network.
#pragma once

#include "polyad/images.hpp"

namespace polyad {

/// The kernel distance (Binkowski et al. 2018) between two sets of pictures of one shape, times
/// 1,000. It is about 0, and may be negative, between two sets of real pictures. It grows with
/// blur, noise, wrong content and lost variety, to at most 2,000. It is NaN unless both sets have
/// two pictures. Of a set of over 1,000, a fixed random choice is used.
double picture_distance(const ImageSet& real, const ImageSet& drawn);

/// The mean absolute Laplacian, in levels from 0 to 255. Blur lowers it, and noise raises it. It is
/// NaN for no pictures.
double picture_detail(const ImageSet& images);

}  // namespace polyad
