#include "core/threads/parallel.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <ctime>
#include <exception>
#include <mutex>
#include <utility>

#include "core/threads/stall_meter.hpp"
#include "core/threads/team.hpp"
#include "core/threads/team_sizer.hpp"
#include "polyad/require.hpp"
#include "polyad/runtime.hpp"

namespace polyad {
namespace {

std::atomic<int> chosen_threads = 0;

// Whether this thread's team has shrunk to one, so that it runs a parallel_for's tasks by itself.
constinit thread_local bool is_running_alone = false;

constinit thread_local StopFlag stop_flag;

void run_task(detail::TaskFunction function, const void* body, std::int64_t task, int worker) {
  check_stop_flag();
  function(body, task, worker);
}

struct SystemClocks {
  static std::chrono::nanoseconds wall() { return read(CLOCK_MONOTONIC); }
  static std::chrono::nanoseconds cpu() { return read(CLOCK_THREAD_CPUTIME_ID); }

  static std::chrono::nanoseconds read(clockid_t clock) {
    timespec time{};
    clock_gettime(clock, &time);
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
  }
};

// Gives each worker a stretch of the tasks, and lets it steal from the others once that is done.
// So a core tends to get the same part of the batch in every op, and finds it in its cache.
class TaskQueue {
 public:
  TaskQueue(std::int64_t first, std::int64_t count, int workers, detail::TaskFunction function,
            const void* body)
      : function_(function),
        body_(body),
        workers_(workers),
        stretch_count_(std::min(workers, most_stretches)),
        failed_task_(count) {
    for (int i = 0; i < stretch_count_; ++i) {
      stretches_.at(i).next = first + (count - first) * i / stretch_count_;
      stretches_.at(i).end = first + (count - first) * (i + 1) / stretch_count_;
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
          run_task(function_, body_, task, worker);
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

struct TeamRun {
  TaskQueue queue;
  StallMeter<SystemClocks> meter;
  StopFlag callers_flag = stop_flag;

  static void take_part(void* context, int member) noexcept {
    constinit thread_local StallMeter<SystemClocks>::Reading reading;
    auto& [queue, meter, callers_flag] = *static_cast<TeamRun*>(context);
    const StopFlag own_flag = set_stop_flag(callers_flag);
    meter.arrive(reading);
    queue.work(member);
    meter.leave(reading);
    set_stop_flag(own_flag);
  }
};

// Runs one task without a team. Loops nested in it stay on this thread, as they would in a team, so
// that they take the same scratch space from the pool.
void run_alone(detail::TaskFunction function, const void* body, std::int64_t task) {
  struct Scope {
    Scope() { is_running_alone = true; }
    ~Scope() { is_running_alone = false; }
  } const scope;
  run_task(function, body, task, 0);
}

}  // namespace

StopFlag set_stop_flag(StopFlag flag) { return std::exchange(stop_flag, flag); }

void check_stop_flag() {
  if (stop_flag.is_raised()) throw Cancelled{"the stop flag cancelled it"};
}

int thread_count() { return team::size(chosen_threads); }

void set_thread_count(int count) {
  require(count >= 0 && count <= team::most_threads, "the thread count must be from 1 to ",
          team::most_threads, ", or 0 for the default, not ", count);
  chosen_threads = count;
}

int worker_count(std::int64_t tasks) {
  if (tasks <= 1 || is_running_alone || team::is_running()) return 1;
  return static_cast<int>(std::min<std::int64_t>(tasks, thread_count()));
}

void detail::run_tasks(std::int64_t count, TaskFunction function, const void* body) {
  const int workers = worker_count(count);
  if (workers == 1) {
    for (std::int64_t task = 0; task < count; ++task) run_task(function, body, task, 0);
    return;
  }
  // Each thread that calls has a team of its own.
  constinit thread_local TeamSizer sizer;
  const int wanted = thread_count();
  int size = sizer.size(wanted, SystemClocks::wall());
  // The size is asked for after each task, as a loop may outlast the load that shrank the team.
  std::int64_t first = 0;
  for (; size == 1; size = sizer.size(wanted, SystemClocks::wall())) {
    run_alone(function, body, first);
    if (++first == count) return;
  }
  TeamRun run{{first, count, std::min(workers, size), function, body}, {}};
  // The whole team runs even for few tasks, because libgomp calls malloc when a team's size
  // changes.
  team::run(size, TeamRun::take_part, &run);
  const auto end = SystemClocks::wall();
  if (team::may_shrink(wanted)) sizer.record(end, end - run.meter.start(), run.meter.lost(end));
  run.queue.rethrow_failure();
}

}  // namespace polyad
