// An edit is what changing an attribute from one value to another does to a whole picture.
#pragma once

#include <span>
#include <vector>

#include "vae/analogy/warp.hpp"

namespace polyad {

/// A warp, followed by one affine map of the colours for all pixels.
struct Edit {
  Warp warp;
  std::vector<double> colour_map;  ///< [channels, channels + 1]. The last column is added.
  /// The mean squared difference within the pairs that it was fitted to, without it and with it.
  double change = 0, error = 0;

  /// The result is not clipped.
  Picture operator()(const Picture& picture) const;
};

/// The best edit that has no warp.
Edit fit_colours(std::span<const PicturePair> pairs);

/// The pairs with the most weight must come first.
Edit fit_edit(std::span<const PicturePair> pairs);

}  // namespace polyad
