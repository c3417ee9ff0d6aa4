#include "core/parallel.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <exception>
#include <mutex>

#include "core/fail.hpp"
#include "core/team.hpp"
#include "polyad/runtime.hpp"

namespace polyad {
namespace {

std::atomic<int> chosen_threads = 0;

// Gives each worker a stretch of the tasks, and lets it help with the others' once that is done.
// From one op to the next, a core then keeps meeting the part of the batch that is in its cache.
class TaskQueue {
 public:
  TaskQueue(std::int64_t count, int workers, detail::TaskFunction function, const void* body)
      : function_(function),
        body_(body),
        workers_(workers),
        stretch_count_(std::min(workers, most_stretches)),
        failed_task_(count) {
    for (int i = 0; i < stretch_count_; ++i) {
      stretches_.at(i).next = count * i / stretch_count_;
      stretches_.at(i).end = count * (i + 1) / stretch_count_;
    }
  }

  void work(int worker) noexcept {
    if (worker >= workers_) return;
    for (int visited = 0; visited < stretch_count_; ++visited) {
      Stretch& stretch = stretches_.at((worker + visited) % stretch_count_);
      // After a failure, only earlier tasks still run, as one of them may fail too.
      for (std::int64_t task = stretch.next++; task < stretch.end && task < failed_task_;
           task = stretch.next++) {
        try {
          function_(body_, task, worker);
        } catch (...) {
          remember_failure(task);
        }
      }
    }
  }

  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  static constexpr int most_stretches = 32;
  struct alignas(64) Stretch {
    std::atomic<std::int64_t> next;
    std::int64_t end;
  };

  void remember_failure(std::int64_t task) {
    const std::lock_guard lock(mutex_);
    if (task > failed_task_) return;
    failed_task_ = task;
    failure_ = std::current_exception();
  }

  std::array<Stretch, most_stretches> stretches_;
  detail::TaskFunction function_;
  const void* body_;
  int workers_;
  int stretch_count_;
  std::mutex mutex_;
  std::atomic<std::int64_t> failed_task_;
  std::exception_ptr failure_;
};

}  // namespace

int thread_count() { return team::size(chosen_threads); }

void set_thread_count(int count) {
  require(count >= 0 && count <= team::most_threads, "the thread count must be from 1 to ",
          team::most_threads, ", or 0 for the default, not ", count);
  chosen_threads = count;
}

int worker_count(std::int64_t tasks) {
  if (tasks <= 1 || team::is_running()) return 1;
  return static_cast<int>(std::min<std::int64_t>(tasks, thread_count()));
}

void detail::run_tasks(std::int64_t count, TaskFunction function, const void* body) {
  const int workers = worker_count(count);
  if (workers == 1) {
    for (std::int64_t task = 0; task < count; ++task) function(body, task, 0);
    return;
  }
  TaskQueue queue(count, workers, function, body);
  // Always the whole team, even for few tasks: libgomp calls malloc when a team's size changes.
  team::run(
      thread_count(),
      [](void* tasks, int member) noexcept { static_cast<TaskQueue*>(tasks)->work(member); },
      &queue);
  queue.rethrow_failure();
}

}  // namespace polyad
