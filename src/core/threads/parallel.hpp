// The one place where work is spread over threads.
#pragma once

#include <cstdint>

namespace polyad {

namespace detail {
using TaskFunction = void (*)(const void* body, std::int64_t task, int worker);
void run_tasks(std::int64_t count, TaskFunction function, const void* body);
}  // namespace detail

/// Ends a job at its caller's request.
struct Cancelled {
  const char* message;
};

/// A number with which another thread asks for a job to stop.
struct StopFlag {
  const volatile int* value = nullptr;
  int patience = 0;  ///< It counts once it is above this.

  bool is_raised() const {
    return value != nullptr && __atomic_load_n(value, __ATOMIC_RELAXED) > patience;
  }
};

/// Gives this thread a flag, and returns the one that it had.
StopFlag set_stop_flag(StopFlag flag);
/// Throws Cancelled if this thread's flag is raised. parallel_for calls this before each task, so
/// only long work on a single thread needs to.
void check_stop_flag();

/// How many workers parallel_for uses for this many tasks: 1 inside another parallel_for.
int worker_count(std::int64_t tasks);

/// Calls body(task, worker) for each task in [0, count), where worker < worker_count(count) picks
/// a thread's scratch space. Which worker gets a task varies, so sums must be kept per task and
/// added in order. If tasks throw, the earliest one's exception is rethrown after all have stopped.
template <class Body>
void parallel_for(std::int64_t count, const Body& body) {
  detail::run_tasks(
      count,
      [](const void* erased, std::int64_t task, int worker) {
        (*static_cast<const Body*>(erased))(task, worker);
      },
      &body);
}

}  // namespace polyad
