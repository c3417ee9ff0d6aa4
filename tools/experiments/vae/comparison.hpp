// Comparing drawn pictures with real ones directly, without judges.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "polyad/images.hpp"

namespace polyad {

/// How the samples of a combination compare with its real pictures. What cannot be estimated is
/// NaN.
struct Comparison {
  static constexpr double unknown = std::numeric_limits<double>::quiet_NaN();
  /// With fewer real pictures than this, `error` takes the place of `distance`.
  static constexpr std::int64_t enough_real = 8;

  double distance = unknown;  ///< The kernel distance, which is about 0 between real sets.
  double detail = unknown;    ///< The mean absolute Laplacian, as a fraction of the real pictures'.
  /// The mean distance to the nearest training picture, as a fraction of the real pictures'.
  double novelty = unknown;
  double error = unknown;  ///< The pixels' RMSE against the nearest real picture, from 0 to 255.
};

inline constexpr std::pair<const char*, double Comparison::*> comparison_figures[] = {
    {"distance", &Comparison::distance},
    {"detail", &Comparison::detail},
    {"novelty", &Comparison::novelty},
    {"error", &Comparison::error}};

/// For each of `pictures`, the pixels' RMSE against the nearest of these rows of `images`.
std::vector<double> nearest_distances(const ImageSet& pictures, const ImageSet& images,
                                      std::span<const std::int64_t> rows);

/// Compares several combinations, so that they share one pass over the training pictures.
class Comparer {
 public:
  /// `combinations` is how many will be added.
  Comparer(const ImageSet& real, std::int64_t combinations);

  /// `rows` are the real pictures of the samples' combination. There may be none.
  void add(const ImageSet& samples, std::span<const std::int64_t> rows);
  /// One for each call of add(). `training_rows` are the real pictures that the model learned from.
  std::vector<Comparison> finish(std::span<const std::int64_t> training_rows) const;

 private:
  // A probe is a picture whose nearest training picture is sought.
  std::int64_t add_probes(const ImageSet& images);

  struct Entry {
    Comparison comparison;
    std::int64_t drawn_probes = 0, real_probes = 0;
  };

  const ImageSet& real_;
  std::int64_t most_probes_;  // Of one set.
  std::vector<Entry> entries_;
  std::vector<std::uint8_t> probes_;  // Each entry's drawn ones, and then its real ones.
};

}  // namespace polyad
