// The pictures that a model trains on, and the order in which it meets them.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "vae/combinations.hpp"
#include "vae/training/data_parallel.hpp"

namespace polyad {

/// At most `count` of the items, evenly spaced.
std::vector<std::int64_t> evenly_spaced(std::span<const std::int64_t> items, std::int64_t count);

/// The count of the median picture's combination. Many rare combinations do not lower it.
std::int64_t typical_count(std::vector<std::int64_t> counts);

/// A selection of pictures, and the combination of each.
struct TrainingSet {
  ImageSet images;  ///< All of them, unless `parallel` divides them. pictures() reaches any.
  CombinationTable table;
  std::vector<std::int64_t> rows;          ///< The numbers of the selected pictures.
  std::vector<std::int64_t> combinations;  ///< One for each of `rows`.
  DataParallel parallel;

  std::int64_t size() const { return std::ssize(rows); }
  void add(std::int64_t row, std::int64_t combination) {
    rows.push_back(row);
    combinations.push_back(combination);
  }
  /// The same pictures, with none selected.
  TrainingSet cleared() const { return {images, table, {}, {}, parallel}; }

  /// A copy of the pictures in these rows.
  ImageSet pictures(std::span<const std::int64_t> wanted) const {
    return parallel.fetch(images, wanted);
  }
  /// These pictures, followed by the other selection from the same ones.
  TrainingSet joined(const TrainingSet& other) const;
  /// The same, less the pictures of these combinations, which must be in rising order.
  TrainingSet without(std::span<const std::int64_t> unwanted) const;
  std::vector<std::int64_t> spaced_rows(std::int64_t count) const {
    return evenly_spaced(rows, count);
  }
  std::map<std::int64_t, std::vector<std::int64_t>> rows_by_combination() const;
  /// How many pictures each combination of the table has.
  std::vector<std::int64_t> counts() const;
  /// A hash of all labels and a sample of the pictures, which tells one set from another.
  std::string fingerprint() const;
};

/// Selects the pictures that have every label and are not held out.
TrainingSet select_pictures(const ImageSet& images, const Labels& labels,
                            const std::vector<std::string>& hold_out = {},
                            const DataParallel& parallel = {});

/// Shuffles the set anew for each epoch. A batch depends only on its step's number, so a run can
/// resume anywhere. An epoch's last batch is filled up from its first, so that all have one size.
class BatchOrder {
 public:
  struct Batch {
    std::span<const std::int64_t> rows, combinations;
  };

  BatchOrder(const TrainingSet& set, std::int64_t batch, std::uint64_t seed);

  std::int64_t steps_per_epoch() const { return std::ssize(rows_) / batch_; }
  /// The result is valid until the next call. It allocates nothing.
  Batch batch(std::int64_t step);

 private:
  const TrainingSet& set_;
  std::int64_t batch_;
  std::uint64_t seed_;
  std::int64_t epoch_ = -1;
  std::vector<std::int64_t> rows_, combinations_;
};

/// The factor on the learning rate. It rises to 1 in a short warm-up, and falls linearly to 0 over
/// the second half of the steps.
double rate_schedule(std::int64_t step, std::int64_t steps);

}  // namespace polyad
