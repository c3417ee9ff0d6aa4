// Several processes that share one job, by MPI. docs/mpi.md has the details.
//
//   MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
//   const Ranks ranks = Ranks::mpi_world();
//   Table own_rows = read_table("rows.csv", {.ranks = ranks});
//   MixtureFit fit = fit_mixture(own_rows, {.ranks = ranks});  // The same on every rank.
//
// A call whose options name several ranks is collective: all of them make it, with the same
// options, and from one thread each. If it fails on one, it throws on all. Apart from these and the
// methods below, no call talks to another process.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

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

  /// Whether Polyad was built with MPI=1.
  static bool has_mpi();
  /// These call MPI_Init_thread and MPI_Finalize, for a program that does not use MPI itself.
  /// The first throws InputError without MPI in the build, or if MPI has been started before. The
  /// second does nothing unless MPI is running.
  static void start_mpi();
  static void stop_mpi();

  /// The ranks of MPI_COMM_WORLD, which must all call this. Starting and ending MPI is left to the
  /// program. Throws InputError if it has not been started, or in a build without MPI=1.
  static Ranks mpi_world();
  /// The same for any communicator, given as MPI_Comm_c2f(communicator).
  static Ranks mpi_communicator(int handle);

  int rank() const { return rank_; }  ///< From 0.
  int size() const { return size_; }
  /// What this rank has sent to the others so far, without MPI's own envelopes.
  std::int64_t bytes_sent() const;
  /// False once a message could not be delivered. Every collective call then throws, and the other
  /// ranks may not know of the failure.
  bool connected() const;

  // The rest are collective: every rank must call them, in the same order.

  /// The sum of all ranks' counts, such as the rows of a table that they have read together.
  std::int64_t sum(std::int64_t count) const;
  /// Whether the condition holds on at least one rank.
  bool any(bool condition) const { return sum(condition ? 1 : 0) > 0; }
  /// Every rank's bytes, in the order of the ranks.
  std::vector<std::string> gather(std::string_view bytes) const;
  /// Throws InputError unless all ranks give the same text: "<what> differs between ranks: ...".
  void require_same(std::string_view what, std::string_view text) const;
  /// A count for set_thread_count() that divides each machine's cores and CPU quota among the ranks
  /// on it. It is 0, which keeps the default, for a single rank or if OMP_NUM_THREADS is set.
  int fair_thread_count() const;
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
