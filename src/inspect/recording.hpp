// What a profiler has gathered.
#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "core/watch.hpp"
#include "polyad/inspect.hpp"

namespace polyad::detail {

/// Times are in seconds from the recording's start.
struct TracedCall {
  std::size_t entry = 0;
  int thread = 0;
  bool has_ended = false;
  bool has_shape = false;
  double start = 0, seconds = 0, flops = 0;
  std::uint64_t allocated_bytes = 0;
  std::size_t live_bytes = 0;  ///< At its end.
  Shape shape;                 ///< Of the op's result.
};

struct Recording {
  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
  std::size_t most_calls = 0;
  std::map<std::pair<Work, std::string>, std::size_t> entry_numbers;
  std::vector<ProfileEntry> entries;
  std::deque<TracedCall> calls;  ///< In the order in which they began.
  std::int64_t untraced_calls = 0;
  std::size_t peak_bytes = 0;
  int threads = 0;
  int open_calls = 0;  ///< On all threads together.
  double idle_since = 0, idle_seconds = 0;

  double now() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
};

std::string to_chrome_trace(const Recording& recording);

}  // namespace polyad::detail
