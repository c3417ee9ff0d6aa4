// The pictures that a model trains on, and the order in which it meets them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "ranks/collective.hpp"
#include "vae/combinations.hpp"

namespace polyad {

/// Under several ranks, each has all the rows and cells, but only its share of the pictures.
struct TrainingSet {
  ImageSet images;  ///< This rank's. pictures() reaches all.
  CombinationTable table;
  std::vector<std::int64_t> rows;   ///< Of the pictures in use.
  std::vector<std::int64_t> cells;  ///< One for each of those.
  Partition shares;                 ///< Of the pictures, if there are several ranks.

  const Ranks& ranks() const { return shares.ranks(); }
  /// A copy of these pictures, whoever holds them. Collective, like fingerprint().
  ImageSet pictures(std::span<const std::int64_t> wanted) const;
  /// Those of these rising rows that this rank holds, as its own `images` number them.
  std::vector<std::int64_t> own_rows(std::span<const std::int64_t> all) const;
  /// Those in use that this rank holds, as a set of its own.
  TrainingSet own_part() const;
  /// The same pictures, with none in use.
  TrainingSet cleared() const { return {images, table, {}, {}, shares}; }

  void add(std::int64_t row, std::int64_t cell) {
    rows.push_back(row);
    cells.push_back(cell);
  }
  std::int64_t size() const { return std::ssize(rows); }
  std::vector<std::int64_t> counts() const;  ///< The pictures in each cell.
  /// Tells one set from another, by all labels and a sample of the pictures.
  std::string fingerprint() const;
  /// At most `count` rows, evenly spaced.
  std::vector<std::int64_t> spaced_rows(std::int64_t count) const;
};

/// The pictures that have every label and are not held out.
TrainingSet select_pictures(const ImageSet& images, const Labels& labels,
                            const std::vector<std::string>& hold_out = {}, const Ranks& ranks = {});

/// Shuffles anew for each epoch. A batch depends only on its step's number, and the last of an
/// epoch is filled up from that epoch's first, so that all have one size.
class BatchOrder {
 public:
  struct Batch {
    std::span<const std::int64_t> rows, cells;
  };

  BatchOrder(const TrainingSet& set, std::int64_t batch, std::uint64_t seed);

  std::int64_t steps_per_epoch() const { return std::ssize(rows_) / batch_; }
  /// Valid until the next call. Allocates nothing.
  Batch batch(std::int64_t step);

 private:
  const TrainingSet& set_;
  std::int64_t batch_;
  std::uint64_t seed_;
  std::int64_t epoch_ = -1;
  std::vector<std::int64_t> rows_, cells_;
};

/// A short warm-up, and a linear decay over the second half.
double rate_schedule(std::int64_t step, std::int64_t steps);

}  // namespace polyad
