// How the engine tells the profiler and the NaN check what it is doing.
//
// While neither is on, each of these calls costs one load and one branch. The tools are reached
// through pointers alone, so a program that never starts them does not link them.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "polyad/shape.hpp"

namespace polyad {

enum class Work {
  forward,   ///< An op.
  backward,  ///< An op's gradient.
  update,    ///< An optimizer's step.
  stage,     ///< Any other stretch of work.
};

/// The interface that the profiler implements. Each call concerns the calling thread's innermost
/// scope.
class Meter {
 public:
  virtual void begin(Work work, const char* name) = 0;
  virtual void end() noexcept = 0;
  virtual void add_flops(double count) noexcept = 0;
  virtual void add_allocation(std::size_t bytes) noexcept = 0;
  virtual void set_shape(const Shape& shape) noexcept = 0;

 protected:
  ~Meter() = default;
};

/// Null unless a profiler runs. A meter is never destroyed.
extern constinit std::atomic<Meter*> active_meter;
/// How many profilers and NaN checks are on.
extern constinit std::atomic<int> watcher_count;

inline bool is_watched() { return watcher_count.load(std::memory_order_relaxed) > 0; }

/// One call of an op, as the program made it.
struct OpCall {
  const char* name = nullptr;  ///< Null if there is none, or if nothing was watching.
  std::uint64_t number = 0;
  Work work = Work::forward;
};

/// The outermost op that this thread is in.
const OpCall& current_op();

/// Marks a scope as a piece of work. Ops within an op count as part of it. Ops within a stage, and
/// stages anywhere, count for themselves.
class WorkScope {
 public:
  WorkScope(Work work, const char* name) {
    if (is_watched()) begin(work, name);
  }
  ~WorkScope() {
    if (is_open_) end();
  }
  WorkScope(const WorkScope&) = delete;
  WorkScope& operator=(const WorkScope&) = delete;

 private:
  [[gnu::cold]] void begin(Work work, const char* name);
  [[gnu::cold]] void end() noexcept;

  Meter* meter_ = nullptr;
  bool is_op_ = false;
  bool is_open_ = false;
};

struct OpScope : WorkScope {
  explicit OpScope(const char* name) : WorkScope(Work::forward, name) {}
};

struct Stage : WorkScope {
  explicit Stage(const char* name) : WorkScope(Work::stage, name) {}
};

/// Counts the product of the factors as operations done. Count as the plain kernel computes: 2 for
/// a multiply-add, and 1 for any function of an element.
template <class... Factors>
void count_flops(Factors... factors) {
  if (Meter* const meter = active_meter) meter->add_flops((static_cast<double>(factors) * ...));
}

inline void count_allocation(std::size_t bytes) {
  if (Meter* const meter = active_meter) meter->add_allocation(bytes);
}

inline void report_shape(const Shape& shape) {
  if (Meter* const meter = active_meter) meter->set_shape(shape);
}

}  // namespace polyad
