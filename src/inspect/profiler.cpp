// Measuring the work that core/watch.hpp announces.
#include <algorithm>
#include <mutex>

#include "backend/device.hpp"
#include "inspect/recording.hpp"
#include "polyad/require.hpp"
#include "polyad/runtime.hpp"

namespace polyad {
namespace {

using detail::Recording;
using detail::TracedCall;

constexpr std::size_t untraced = SIZE_MAX;

// An op only queues its work on a device, so timing it means waiting. An error can be dropped here,
// because the device reports it again on the next call.
void wait_for_device() noexcept try {
  if (Device* const device = current_device()) device->synchronize();
} catch (const std::exception&) {
  return;
}

struct OpenCall {
  std::uint64_t recording = 0;  // The recording that it began in and may outlast, or 0.
  std::size_t trace_index = untraced;
  TracedCall call;
  double nested_seconds = 0;
  std::size_t peak_bytes = 0;
};

struct ThreadState {
  std::vector<OpenCall> open_calls;  // The innermost last.
  std::uint64_t numbered_in = 0;
  int number = 0;
};

thread_local ThreadState this_thread;

OpenCall* innermost() {
  return this_thread.open_calls.empty() ? nullptr : &this_thread.open_calls.back();
}

std::size_t entry_number(Recording& recording, Work work, const char* name) {
  std::pair<Work, std::string> key(work, name);
  const auto found = recording.entry_numbers.find(key);
  if (found != recording.entry_numbers.end()) return found->second;
  const char* const pass = work == Work::forward    ? "forward"
                           : work == Work::backward ? "backward"
                                                    : "";
  recording.entries.push_back({.name = name, .pass = pass});
  return recording.entry_numbers[std::move(key)] = recording.entries.size() - 1;
}

// It outlives every Profiler, so other threads may still be inside ops when one ends.
class Recorder final : public Meter {
 public:
  std::unique_ptr<Recording> start(std::size_t most_calls) {
    auto recording = std::make_unique<Recording>();
    recording->most_calls = most_calls;
    recording->peak_bytes = memory_use().live_bytes;
    const std::lock_guard lock(mutex_);
    require(recording_ == nullptr, "Profiler: another one is running, and only one may at a time");
    recording_ = recording.get();
    ++recording_number_;
    active_meter = this;
    ++watcher_count;
    return recording;
  }

  void stop() {
    const std::lock_guard lock(mutex_);
    --watcher_count;
    active_meter = nullptr;
    recording_ = nullptr;
  }

  /// Keeps all threads from changing the recording.
  std::unique_lock<std::mutex> freeze() { return std::unique_lock(mutex_); }

  void begin(Work work, const char* name) override {
    // Whatever can throw comes before anything that end() would have to undo.
    this_thread.open_calls.reserve(this_thread.open_calls.size() + 1);
    OpenCall open{.peak_bytes = memory_use().live_bytes};
    if (const std::lock_guard lock(mutex_); recording_ != nullptr) {
      open.recording = recording_number_;
      open.call.entry = entry_number(*recording_, work, name);
      open.call.thread = thread_number();
      if (recording_->calls.size() < recording_->most_calls) {
        open.trace_index = recording_->calls.size();
        recording_->calls.emplace_back();
      }
      open.call.start = recording_->now();
      if (recording_->open_calls++ == 0)
        recording_->idle_seconds += open.call.start - recording_->idle_since;
    }
    this_thread.open_calls.push_back(open);
  }

  void end() noexcept override {
    wait_for_device();
    OpenCall open = this_thread.open_calls.back();
    this_thread.open_calls.pop_back();
    open.call.live_bytes = memory_use().live_bytes;
    const std::lock_guard lock(mutex_);
    if (recording_ == nullptr || open.recording != recording_number_) return;
    const double now = recording_->now();
    open.call.seconds = now - open.call.start;
    open.call.has_ended = true;
    if (--recording_->open_calls == 0) recording_->idle_since = now;
    if (OpenCall* const outer = innermost()) {
      outer->nested_seconds += open.call.seconds;
      outer->peak_bytes = std::max(outer->peak_bytes, open.peak_bytes);
    }
    tally(open);
  }

  void add_flops(double count) noexcept override {
    if (OpenCall* const open = innermost()) open->call.flops += count;
  }

  void add_allocation(std::size_t bytes) noexcept override {
    const std::size_t live = memory_use().live_bytes;
    if (OpenCall* const open = innermost()) {
      open->call.allocated_bytes += bytes;
      open->peak_bytes = std::max(open->peak_bytes, live);
    } else if (const std::lock_guard lock(mutex_); recording_ != nullptr) {
      recording_->peak_bytes = std::max(recording_->peak_bytes, live);
    }
  }

  void set_shape(const Shape& shape) noexcept override {
    OpenCall* const open = innermost();
    if (open == nullptr) return;
    open->call.shape = shape;
    open->call.has_shape = true;
  }

 private:
  int thread_number() {
    if (std::exchange(this_thread.numbered_in, recording_number_) != recording_number_)
      this_thread.number = ++recording_->threads;
    return this_thread.number;
  }

  void tally(const OpenCall& open) {
    ProfileEntry& entry = recording_->entries[open.call.entry];
    ++entry.calls;
    entry.seconds += open.call.seconds - open.nested_seconds;
    entry.inclusive_seconds += open.call.seconds;
    entry.flops += open.call.flops;
    entry.allocated_bytes += open.call.allocated_bytes;
    entry.peak_bytes = std::max(entry.peak_bytes, open.peak_bytes);
    recording_->peak_bytes = std::max(recording_->peak_bytes, open.peak_bytes);
    if (open.trace_index == untraced) {
      ++recording_->untraced_calls;
    } else {
      recording_->calls[open.trace_index] = open.call;
    }
  }

  std::mutex mutex_;
  Recording* recording_ = nullptr;
  std::uint64_t recording_number_ = 0;
};

Recorder& recorder() {
  static Recorder* const instance = new Recorder;
  return *instance;
}

}  // namespace

Profiler::Profiler(std::size_t most_traced_calls)
    : recording_(recorder().start(most_traced_calls)) {}

Profiler::~Profiler() { recorder().stop(); }

Profile Profiler::profile() const {
  const auto lock = recorder().freeze();
  const double now = recording_->now();
  const double idle_now = recording_->open_calls == 0 ? now - recording_->idle_since : 0;
  Profile profile{.entries = recording_->entries,
                  .seconds = now,
                  .outside_seconds = recording_->idle_seconds + idle_now,
                  .peak_bytes = recording_->peak_bytes,
                  .untraced_calls = recording_->untraced_calls};
  std::erase_if(profile.entries, [](const ProfileEntry& entry) { return entry.calls == 0; });
  std::ranges::sort(profile.entries, std::greater{}, &ProfileEntry::seconds);
  return profile;
}

std::string Profiler::chrome_trace() const {
  const auto lock = recorder().freeze();
  return to_chrome_trace(*recording_);
}

ProfileScope::ProfileScope(const char* name, double flops) {
  require(name != nullptr && flops >= 0, "ProfileScope: needs a name, and no negative flops");
  if (active_meter == nullptr) return;
  recorder().begin(Work::stage, name);
  recorder().add_flops(flops);
  is_open_ = true;
}

ProfileScope::~ProfileScope() {
  if (is_open_) recorder().end();
}

}  // namespace polyad
