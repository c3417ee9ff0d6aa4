#include "experiments/vae/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "polyad/ops.hpp"
#include "vae/detail/likeness.hpp"

namespace polyad {
namespace {

constexpr std::int64_t most_compared = 500;  // Of one combination, on each side.
constexpr std::int64_t values_in_a_batch = 1 << 20;

// A fixed random choice of at most `most` of these pictures.
ImageSet some_of(const ImageSet& images, std::span<const std::int64_t> rows, std::int64_t most) {
  std::vector<std::int64_t> chosen = Rng().permutation(std::ssize(rows));
  chosen.resize(std::min(std::ssize(chosen), most));
  for (std::int64_t& index : chosen) index = rows[index];
  return take_pictures(images, chosen);
}

std::int64_t picture_size(const ImageSet& images) {
  return images.height() * images.width() * images.channels();
}

}  // namespace

std::vector<double> nearest_distances(const ImageSet& pictures, const ImageSet& images,
                                      std::span<const std::int64_t> rows) {
  const NoGrad no_grad;
  const std::int64_t size = picture_size(images);
  const Tensor given = reshape(pictures.to_tensor(), {pictures.count(), size});
  // Centring keeps the squares small, so that little is lost when they are subtracted.
  const Tensor centre = mean(given, 0), centred = given - centre, columns = transpose(centred);
  Tensor least = full({pictures.count()}, std::numeric_limits<double>::infinity());
  const std::size_t batch = std::max<std::int64_t>(16, values_in_a_batch / size);
  for (std::size_t first = 0; first < rows.size(); first += batch) {
    const auto some = rows.subspan(first, std::min(batch, rows.size() - first));
    const Tensor others = reshape(take_pictures(images, some).to_tensor(), {-1, size}) - centre;
    least = minimum(least, min(sum(square(others), 1, true) - 2 * matmul(others, columns), 0));
  }
  const Tensor squares = relu(least + sum(square(centred), 1));
  return (255 * sqrt(squares / static_cast<double>(size))).to_vector();
}

Comparer::Comparer(const ImageSet& real, std::int64_t combinations)
    : real_(real),
      most_probes_(
          std::clamp<std::int64_t>(200 / std::max<std::int64_t>(combinations, 1), 4, 100)) {}

std::int64_t Comparer::add_probes(const ImageSet& images) {
  const std::int64_t count = std::min(images.count(), most_probes_);
  const auto pixels = images.pixels().first(count * picture_size(images));
  probes_.insert(probes_.end(), pixels.begin(), pixels.end());
  return count;
}

void Comparer::add(const ImageSet& samples, std::span<const std::int64_t> rows) {
  Entry& entry = entries_.emplace_back();
  if (rows.empty()) return;
  std::vector<std::int64_t> first_rows(std::min(samples.count(), most_compared));
  std::iota(first_rows.begin(), first_rows.end(), 0);
  const ImageSet drawn = take_pictures(samples, first_rows);
  const ImageSet real = some_of(real_, rows, most_compared);
  entry.comparison.detail = picture_detail(drawn) / picture_detail(real);
  if (real.count() >= Comparison::enough_real) {
    entry.comparison.distance = picture_distance(real, drawn);
  } else {
    const std::vector<double> errors = nearest_distances(drawn, real_, rows);
    const double squares = std::inner_product(errors.begin(), errors.end(), errors.begin(), 0.0);
    entry.comparison.error = std::sqrt(squares / static_cast<double>(errors.size()));
  }
  entry.drawn_probes = add_probes(drawn);
  entry.real_probes = add_probes(real);
}

std::vector<Comparison> Comparer::finish(std::span<const std::int64_t> training_rows) const {
  std::vector<double> distances;
  if (!probes_.empty() && !training_rows.empty()) {
    const Shape shape{std::ssize(probes_) / picture_size(real_), real_.height(), real_.width(),
                      real_.channels()};
    distances = nearest_distances(ImageSet(shape, probes_, nullptr), real_, training_rows);
  }
  auto next = distances.cbegin();
  const auto mean_of_next = [&](std::int64_t count) {
    next += count;
    return std::accumulate(next - count, next, 0.0) / static_cast<double>(count);
  };
  std::vector<Comparison> comparisons;
  for (const Entry& entry : entries_) {
    Comparison& comparison = comparisons.emplace_back(entry.comparison);
    if (distances.empty() || entry.real_probes == 0) continue;
    const double drawn = mean_of_next(entry.drawn_probes), real = mean_of_next(entry.real_probes);
    // Real pictures that are copies of training pictures set no scale.
    if (real > 0.5) comparison.novelty = drawn / real;
  }
  return comparisons;
}

}  // namespace polyad
