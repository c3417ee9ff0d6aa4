// The rows that a mixture is fitted to, and passes over them.
//
// EM, the moments and k-means are all sums over the rows. Each gives this class a body that adds
// one block to the sums. Whether the blocks are held or streamed, and how they are divided among
// threads, ranks and a device, is decided here.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "mixture/rows/block.hpp"
#include "mixture/rows/source.hpp"

namespace polyad::mixture {

/// [rows]: the group that each row belongs to.
using RowLabels = std::vector<std::int32_t>;
inline constexpr std::int32_t no_label = -1;

/// What a pass over the rows gives its body for each block.
struct Visit {
  const Block& block;
  Index first_row;
  Workspace& workspace;
  std::span<double> sums;  ///< The body adds to these.
  const Block* upcoming;   ///< The next block, to prefetch, if it is in memory and as large.
  const void* upcoming_rows = nullptr;  ///< Or the rows that it will be made from.
};

class DeviceRows;

class Rows {
 public:
  using Body = std::function<void(const Visit&)>;

  Rows() = default;
  /// The whole table, of which each rank keeps its own rows. If they would take more than
  /// `memory` bytes, they are streamed: every pass reads them again.
  static Rows all(const Source& source, std::size_t memory);
  /// A sample of the table. Every rank keeps all of it in memory.
  static Rows picked(const Source& source, std::span<const Index> picks, StoredTypes stored_types);
  /// An f32 or f64 matrix [count, columns], in its own units and type.
  static Rows of_tensor(const Tensor& values);
  /// The same for a finite matrix, kept on the current device alone. Only sum_anywhere() works on
  /// it.
  static Rows on_device(const Tensor& values);
  /// A copy of some rows, with new weights. Passes over it stay within this process.
  Rows subset(std::span<const WeightedRow> members) const;
  /// Gives held rows new weights [count]. Passes over them then stay on this process's CPU.
  void set_weights(std::span<const double> weights);
  /// A copy of a sample, with draw(block, its first row) [gaps] in the gaps of each block.
  Rows filled(const std::function<Values(const Block&, Index)>& draw) const;
  /// Writes one row to values [columns]. The rows must be held in memory.
  void copy_row(Index row, std::span<double> values) const;

  Index count() const { return count_; }  ///< Of the rows on this rank.
  Index columns() const { return columns_; }
  double weight() const { return weight_; }    ///< The total, over all ranks.
  bool has_gaps() const { return has_gaps_; }  ///< Whether a cell is missing, on any rank.
  StoredTypes stored_types() const { return stored_types_; }

  // ---- Passes that may be divided among ranks, so that a body sees only some of the blocks

  /// Returns the totals of `size` sums. Runs of blocks that depend only on the sizes are summed in
  /// parallel and then added in order, so the thread count does not change the result.
  Values sum(Index size, const Body& body) const;
  /// The same, but on the device that was chosen when all() or picked() made these rows, if they
  /// suit it. The body must reach memory only through the workspace, and the rows only as `dtype`.
  Values sum_anywhere(Index size, DType dtype, const Body& body) const;
  /// Calls find(visit, items) for each block of a sample. Returns all the items that it appended,
  /// in the order of the blocks.
  template <class Item, class Find>
  std::vector<Item> collect(const Find& find) const;
  /// Completes the labels that the bodies of sum() have written for a sample. Rows that they did
  /// not see must hold no_label, and all calls of sum() must have had the same size.
  RowLabels completed(RowLabels labels) const;
  /// False if those passes talk to other ranks, and so must be made by one thread at a time.
  bool allows_concurrent_passes() const { return partition_.is_alone(); }

  /// Runs independent jobs on subsets of a sample. See RowPartition::run_jobs().
  template <class Job, class Fields>
  auto run_jobs(std::span<const Index> costs, const Job& job, const Fields& fields) const {
    return partition_.run_jobs(costs, job, fields);
  }

  // ---- Passes in which the body sees every block that this rank has

  Values sum_locally(Index size, const Body& body) const;
  void for_each(const Body& body) const { sum_locally(0, body); }
  /// Calls body(block, its first row) in parallel, for the blocks that hold rows [first, last).
  void for_each_block(Index first, Index last,
                      const std::function<void(const Block&, Index)>& body) const;

 private:
  Rows(Index count, Index columns, StoredTypes stored_types);
  Index block_count() const { return (count_ + block_rows - 1) / block_rows; }
  Index task_count(Index size) const;
  /// Divides a pass into tasks, and those among the ranks, which must each have all these rows.
  /// The result does not depend on how many ranks there are.
  Values sum_in_tasks(const RowPartition& partition, Index size, const Body& body) const;
  /// Calls load(block, first row, row count) for every block, and keeps them.
  void hold(const std::function<void(Block&, Index, Index)>& load);
  /// Makes a device's copy, if one is chosen and worth using. Rows with gaps stay on the CPU, where
  /// those of a streamed table may take `memory` bytes.
  void offer_to_device(std::size_t memory);

  Index count_ = 0;
  Index columns_ = 0;
  StoredTypes stored_types_ = StoredTypes::f64;
  double weight_ = 0;
  bool has_gaps_ = false;
  std::unique_ptr<Buffer> storage_;  // The f64 values of all the blocks, if there are many.
  std::vector<Block> blocks_;
  std::optional<Source> stream_;  // Where the blocks are read from, if they are not held.
  std::shared_ptr<DeviceRows> device_rows_;
  RowPartition partition_;   // For a small sample or a subset, this process alone.
  bool is_partial_ = false;  // Whether each rank has only its own rows, and not a copy of all.
};

template <class Item, class Find>
std::vector<Item> Rows::collect(const Find& find) const {
  std::vector<std::vector<Item>> by_block(block_count());
  sum(0, [&](const Visit& visit) { find(visit, by_block[visit.first_row / block_rows]); });
  std::vector<Item> items;
  for (const auto& part : by_block) items.insert(items.end(), part.begin(), part.end());
  return partition_.joined(std::move(items));
}

}  // namespace polyad::mixture
