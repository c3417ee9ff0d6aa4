// Several processes that share one job, by MPI. docs/mpi.md has the details.
//
//   MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
//   const Ranks ranks = Ranks::mpi_world();
//   Table share = read_table("rows.csv", {.ranks = ranks});
//   MixtureFit fit = fit_mixture(share, {.ranks = ranks});  // The same on every rank.
//
// A call whose options name several ranks is collective: all of them make it, with the same
// options, and from one thread each. If it fails on one, it throws on all. No other call talks to
// another process.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#pragma GCC visibility push(default)
namespace polyad {

class Ranks;

namespace detail {
class Link;
Link& link_of(const Ranks& several);
}  // namespace detail

/// A group of processes. Copies are cheap, and stand for the same group.
class Ranks {
 public:
  Ranks() = default;  ///< This process alone.
  explicit Ranks(std::shared_ptr<detail::Link> link);

  /// The ranks of MPI_COMM_WORLD, which must all call this. Starting and ending MPI is left to the
  /// program. Throws InputError if it has not been started, or in a build without MPI=1.
  static Ranks mpi_world();
  /// The same for any communicator, given as MPI_Comm_c2f(communicator).
  static Ranks mpi_communicator(int handle);

  int rank() const { return rank_; }  ///< From 0.
  int size() const { return size_; }
  /// What this rank has sent to the others so far, without MPI's own envelopes.
  std::int64_t bytes_sent() const;

  // These three are collective: every rank must call them, in the same order.

  /// The sum of all ranks' counts, such as the rows of a table that they have read together.
  std::int64_t sum(std::int64_t count) const;
  /// Whether the condition holds on at least one rank.
  bool any(bool condition) const { return sum(condition ? 1 : 0) > 0; }
  /// Runs `body` on every rank. If it throws on one, the others throw the same failure instead of
  /// waiting for ever, either from their next collective call or from here. The body must therefore
  /// not swallow what a collective call throws. Calls may be nested.
  void together(const std::function<void()>& body) const;

 private:
  friend detail::Link& detail::link_of(const Ranks& several);

  std::shared_ptr<detail::Link> link_;
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace polyad
#pragma GCC visibility pop
