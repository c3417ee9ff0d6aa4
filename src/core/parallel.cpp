#include "core/parallel.hpp"

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <exception>
#include <mutex>

#include "core/cpu_quota.hpp"
#include "core/fail.hpp"
#include "polyad/runtime.hpp"

namespace polyad {
namespace {

constexpr int most_threads = 1024;
std::atomic<int> chosen_threads = 0;

int default_thread_count() {
  const int allowed = std::min(omp_get_max_threads(), most_threads);
  if (std::getenv("OMP_NUM_THREADS") != nullptr) return allowed;
  return std::min(allowed, cpu_quota().value_or(allowed));
}

// Hands out tasks in order, and remembers the failure of the earliest one.
class TaskQueue {
 public:
  explicit TaskQueue(std::int64_t count) : count_(count), failed_task_(count) {}

  void work(detail::TaskFunction function, const void* body, int worker) noexcept {
    for (std::int64_t task = next_++; task < count_; task = next_++) {
      try {
        function(body, task, worker);
      } catch (...) {
        next_ = count_;
        const std::lock_guard lock(mutex_);
        if (task < failed_task_) {
          failed_task_ = task;
          failure_ = std::current_exception();
        }
      }
    }
  }

  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  std::atomic<std::int64_t> next_ = 0;
  std::int64_t count_;
  std::mutex mutex_;
  std::int64_t failed_task_;
  std::exception_ptr failure_;
};

}  // namespace

int thread_count() {
  static const int default_count = default_thread_count();
  const int chosen = chosen_threads;
  return chosen > 0 ? chosen : default_count;
}

void set_thread_count(int count) {
  require(count >= 0 && count <= most_threads, "the thread count must be from 1 to ", most_threads,
          ", or 0 for the default, not ", count);
  chosen_threads = count;
}

int worker_count(std::int64_t tasks) {
  if (tasks <= 1 || omp_in_parallel() != 0) return 1;
  return static_cast<int>(std::min<std::int64_t>(tasks, thread_count()));
}

void detail::run_tasks(std::int64_t count, TaskFunction function, const void* body) {
  const int workers = worker_count(count);
  if (workers == 1) {
    for (std::int64_t task = 0; task < count; ++task) function(body, task, 0);
    return;
  }
  TaskQueue queue(count);
  // Always the whole team, even for few tasks: libgomp calls malloc when a team's size changes.
#pragma omp parallel num_threads(thread_count())
  if (omp_get_thread_num() < workers) queue.work(function, body, omp_get_thread_num());
  queue.rethrow_failure();
}

}  // namespace polyad
