// How several ranks share one fit. All the talk between them goes through this file, and
// only the passes over the rows, in this folder, need to call it.
//
// Each rank holds one stretch of the table. The calls here give all of them the same sums and the
// same samples, bit for bit. So they all take the same decisions, and the fitter reads as if it ran
// in one process.
#pragma once

#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "core/threads/parallel.hpp"
#include "decompose/matrix.hpp"
#include "polyad/mixture.hpp"
#include "ranks/collective.hpp"

namespace polyad::mixture {

/// Ranks that were given different options or columns could return a fit that answers none of them.
void require_same_task(const FitOptions& options, const Table& table);

/// All ranks must make the same calls in the same order. For one process, each is trivial.
class RowPartition {
 public:
  RowPartition() = default;  ///< This process alone.
  RowPartition(const Ranks& ranks, Index own_rows) : rows_(Partition::held(ranks, own_rows)) {}
  /// The partition of a selection of the rows, of which this rank has `own_rows`.
  RowPartition selection(Index own_rows) const { return {ranks(), own_rows}; }

  bool is_alone() const { return ranks().size() == 1; }
  /// True on exactly one rank.
  bool is_leader() const { return ranks().rank() == 0; }

  /// This rank has the rows [first, last) of the whole table.
  Index first() const { return rows_.first(); }
  Index last() const { return rows_.last(); }
  Index total() const { return rows_.total(); }
  bool owns(Index row) const { return rows_.owns(row); }

  // ---- Combining what each rank has found in its own rows

  /// Replaces the values by their sums over the ranks.
  void sum(std::span<double> values) const { sum_over(ranks(), values); }
  bool any(bool condition) const { return ranks().any(condition); }
  /// Every rank's items, one list after the other.
  template <class T>
  std::vector<T> joined(std::vector<T> items) const {
    return concatenated(ranks(), std::move(items));
  }
  /// Each rank has updated the items whose indices are in its `own`, and all receive those.
  /// fields(item) returns a tuple of references to the members that are sent.
  template <class Item, class Fields>
  void update_all(std::vector<Item>& items, std::span<const Index> own, const Fields& fields) const;

  // ---- Dividing work on rows that every rank has

  /// Runs job(0), job(1) and so on in parallel, and returns every job's result. Ranks divide the
  /// jobs by their costs. `fields` is as for update_all().
  template <class Job, class Fields>
  auto run_jobs(std::span<const Index> costs, const Job& job, const Fields& fields) const {
    std::vector<decltype(job(0))> results(costs.size());
    const std::vector<Index> own = own_jobs(costs);
    parallel_for(std::ssize(own),
                 [&](Index task, int /*worker*/) { results[own[task]] = job(own[task]); });
    update_all(results, own, fields);
    return results;
  }
  /// This rank's range [first, last) of the tasks of one pass.
  std::pair<Index, Index> own_tasks(Index tasks) const;
  /// sums [tasks, size], with `stride` between tasks. Those of own_tasks() are given, and this
  /// fills in the others.
  void complete_task_sums(double* sums, Index tasks, Index size, Index stride) const;

 private:
  const Ranks& ranks() const { return rows_.ranks(); }
  Index first_task(Index rank, Index tasks) const { return rank * tasks / ranks().size(); }
  std::vector<Index> own_jobs(std::span<const Index> costs) const;

  Partition rows_;
};

template <class Item, class Fields>
void RowPartition::update_all(std::vector<Item>& items, std::span<const Index> own,
                              const Fields& fields) const {
  if (is_alone()) return;
  Packet sent;
  for (const Index index : own) {
    std::apply([&](const auto&... values) { sent.put(index, values...); }, fields(items[index]));
  }
  for (Packet& received : gather(ranks(), sent)) {
    for (Index index = 0; !received.is_used_up();) {
      received.take(index);
      std::apply([&](auto&... values) { received.take(values...); }, fields(items[index]));
    }
  }
}

}  // namespace polyad::mixture
