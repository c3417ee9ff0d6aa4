// The rows that a mixture is fitted to, and sums over them.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "mixture/rows/block.hpp"
#include "polyad/table.hpp"
#include "ranks/collective.hpp"

namespace polyad::mixture {

/// A table with its row weights (none means all 1) and its standard units. It owns none of them.
struct Source {
  const Table* table;
  std::span<const double> weights;
  const Scaling* scaling;
  /// The table is this rank's share of the whole one, whose numbers of rows are the ones in use.
  const Partition* shares;

  const Ranks& ranks() const { return shares->ranks(); }
  /// Row after row, each with its weight after its values. Every rank gets all of them.
  Matrix fetch(std::span<const Index> picks) const;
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

class DeviceRows;

class Rows {
 public:
  Rows() = default;
  /// All rows, of which each rank keeps its share. If that would take more than `memory` bytes,
  /// every pass reads it again.
  static Rows all(const Source& source, std::size_t memory);
  /// Every rank keeps all of these.
  static Rows picked(const Source& source, std::span<const Index> picks, Precision precision);
  /// An f32 or f64 matrix, in its own units and type.
  static Rows of_tensor(const Tensor& values);
  /// The same for a finite matrix, kept on the current device alone: for sum_anywhere() only.
  static Rows on_device(const Tensor& values);
  Rows subset(std::span<const WeightedRow> members) const;
  /// Only for rows that are held in memory.
  void copy_row(Index row, std::span<double> values) const;

  Index count() const { return count_; }  ///< On this rank.
  Index columns() const { return columns_; }
  double weight() const { return weight_; }    ///< Of all ranks' rows.
  bool has_gaps() const { return has_gaps_; }  ///< Likewise.
  Precision precision() const { return precision_; }

  /// Returns the totals of `size` sums. Runs of blocks that depend only on the sizes are summed in
  /// parallel and then added in order, so the thread count does not change the result. Ranks may
  /// divide the blocks between them, so the body must write nothing but the sums.
  Values sum(Index size, const std::function<void(const Visit&)>& body) const;
  /// The same, but on the device that was chosen when all() or picked() made these rows, if they
  /// suit it. The body must reach memory only through the workspace, and the rows only as `dtype`.
  Values sum_anywhere(Index size, DType dtype, const std::function<void(const Visit&)>& body) const;
  /// These two visit every row that this rank has, and never talk to another.
  Values sum_here(Index size, const std::function<void(const Visit&)>& body) const;
  void for_each(const std::function<void(const Visit&)>& body) const { sum_here(0, body); }
  /// Calls body(block, its first row) in parallel, for a run of this rank's blocks, given in rows.
  void for_each_block(Index first, Index last,
                      const std::function<void(const Block&, Index)>& body) const;
  /// Turns sums over the rows that this rank has into sums over all rows.
  Values completed(Values sums) const;

  /// Those for which sum() is a collective call. Small samples and subsets have no others.
  const Ranks& ranks() const { return ranks_; }

 private:
  Rows(Index count, Index columns, Precision precision);
  Index block_count() const { return (count_ + block_rows - 1) / block_rows; }
  Index task_count(Index size) const;
  /// The ranks must all have all these rows. The result does not depend on how many they are.
  Values sum_between(const Ranks& ranks, Index size,
                     const std::function<void(const Visit&)>& body) const;
  /// Calls load(block, first row, row count) for every block, and keeps them.
  void hold(const std::function<void(Block&, Index, Index)>& load);
  /// Rows with gaps stay on the CPU. Those of a streamed table may take `memory` bytes there.
  void offer_to_device(std::size_t memory);

  Index count_ = 0;
  Index columns_ = 0;
  Precision precision_ = Precision::f64;
  double weight_ = 0;
  bool has_gaps_ = false;
  std::unique_ptr<Buffer> slab_;
  std::vector<Block> blocks_;
  std::optional<Source> stream_;
  std::shared_ptr<DeviceRows> device_rows_;
  Ranks ranks_;
  bool is_share_ = false;  // Otherwise each of the ranks has all the rows.
};

}  // namespace polyad::mixture
