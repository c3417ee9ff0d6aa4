#include "core/watch.hpp"

namespace polyad {

constinit std::atomic<Meter*> active_meter = nullptr;
constinit std::atomic<int> watcher_count = 0;

namespace {
thread_local OpCall outermost_op;
}

const OpCall& current_op() { return outermost_op; }

void WorkScope::begin(Work work, const char* name) {
  static std::atomic<std::uint64_t> calls = 0;
  is_op_ = work != Work::stage;
  if (is_op_ && outermost_op.name != nullptr) return;
  meter_ = active_meter;
  if (meter_ != nullptr) meter_->begin(work, name);
  if (is_op_) outermost_op = {name, ++calls, work};
  is_open_ = true;
}

void WorkScope::end() noexcept {
  if (is_op_) outermost_op = {};
  if (meter_ != nullptr) meter_->end();
}

}  // namespace polyad
