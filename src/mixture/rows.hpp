// The rows that a mixture is fitted to, and sums over them.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "mixture/block.hpp"
#include "polyad/table.hpp"

namespace polyad::mixture {

/// A table with its row weights (none means all 1) and its standard units. It owns none of them.
struct Source {
  const Table* table;
  std::span<const double> weights;
  const Scaling* scaling;
};

struct WeightedRow {
  Index row;
  double weight;
};

/// What a pass over the rows gives its body for each block.
struct Visit {
  const Block& block;
  Index first_row;
  Workspace& workspace;
  std::span<double> sums;  ///< To add to.
  const Block* upcoming;   ///< The next one, if it is in memory and as large.
};

class Rows {
 public:
  Rows() = default;
  /// All rows. If they would take more than `memory` bytes, every pass reads them again.
  static Rows all(const Source& source, std::size_t memory);
  static Rows picked(const Source& source, std::span<const Index> picks, Precision precision);
  /// An f32 or f64 matrix, in its own units and type.
  static Rows of_tensor(const Tensor& values);
  /// These two are only for rows that are held in memory.
  Rows subset(std::span<const WeightedRow> members) const;
  void copy_row(Index row, std::span<double> values) const;

  Index count() const { return count_; }
  Index columns() const { return columns_; }
  double weight() const { return weight_; }
  bool has_gaps() const { return has_gaps_; }
  Precision precision() const { return precision_; }

  /// Returns the totals of `size` sums. Runs of blocks that depend only on the sizes are summed in
  /// parallel and then added in order, so the thread count does not change the result.
  Values sum(Index size, const std::function<void(const Visit&)>& body) const;
  void for_each(const std::function<void(const Visit&)>& body) const { sum(0, body); }

 private:
  Rows(Index count, Index columns, Precision precision);
  Index block_count() const { return (count_ + block_rows - 1) / block_rows; }
  Index task_count(Index size) const;
  /// Calls load(block, first row, row count) for every block, and keeps them.
  void hold(const std::function<void(Block&, Index, Index)>& load);

  Index count_ = 0;
  Index columns_ = 0;
  Precision precision_ = Precision::f64;
  double weight_ = 0;
  bool has_gaps_ = false;
  std::unique_ptr<Buffer> slab_;
  std::vector<Block> blocks_;
  std::optional<Source> stream_;
};

}  // namespace polyad::mixture
