// A fit's time: its limit, its progress reports, and how much of it EM has taken.
#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <mutex>
#include <string>
#include <thread>

#include "mixture/rows/row_partition.hpp"

namespace polyad::mixture {

/// Ends a start that has nothing to show until it is complete.
struct OutOfTime : std::exception {};

class FitClock {
 public:
  /// Both must outlive this.
  FitClock(const FitOptions& options, const RowPartition& partition)
      : options_(options), partition_(partition) {}

  /// Whether the time limit has passed. Ranks must agree on that, so all of them must call this at
  /// the same point, on the fit's own thread.
  bool has_ended();
  /// The same for any thread. Under several ranks, it only repeats what has_ended() last said.
  bool is_out_of_time() { return partition_.is_alone() ? has_ended() : ended_.load(); }
  /// Whether either of those has cut some work short.
  bool has_cut_work() const { return ended_; }

  /// Begins a piece of a stage. `work` is its cost and `later_work` that of all which is expected
  /// after it, in any one unit.
  void begin(std::string stage, std::string detail, double work, double later_work);
  /// Reports the progress within that piece. Only the fit's own thread is heard.
  void tick();
  void report(std::string_view stage, Index done, Index total, const std::string& detail) const;

  /// Any thread may add a run of EM to the totals.
  void add_run(Index iterations, double seconds);
  Index em_iterations() const { return em_iterations_; }
  double em_seconds() const { return em_seconds_; }

 private:
  double seconds() const;

  const FitOptions& options_;
  const RowPartition& partition_;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  std::thread::id owner_ = std::this_thread::get_id();
  std::atomic<bool> ended_ = false;

  std::string stage_;
  std::string detail_;
  double earlier_work_ = 0;
  double work_ = 0;
  double later_work_ = 0;
  double ticks_ = 0;
  Index percent_ = 0;

  std::mutex mutex_;  // Guards the totals below.
  Index em_iterations_ = 0;
  double em_seconds_ = 0;
};

}  // namespace polyad::mixture
