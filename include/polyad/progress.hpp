// How long jobs report their progress. The library itself never prints.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#pragma GCC visibility push(default)
namespace polyad {

/// The views are valid only during the callback.
struct Progress {
  std::string_view stage;   ///< What is being done, such as "training".
  std::int64_t done = 0;    ///< Units finished in this stage.
  std::int64_t total = 0;   ///< Units in this stage, or 0 if unknown.
  std::string_view detail;  ///< A short status, such as "loss 231.4". May be empty.
};

/// Called on the thread that started the job. May be empty. An exception from it ends the job.
using ProgressCallback = std::function<void(const Progress&)>;

}  // namespace polyad
#pragma GCC visibility pop
