// --profile, --check-nan and --kernels, which every command takes.
#pragma once

#include <optional>
#include <string>

#include "cli/command.hpp"
#include "polyad/inspect.hpp"

namespace polyad::cli {

/// Keeps the tools that the flags ask for switched on while it lives.
class Diagnostics {
 public:
  explicit Diagnostics(const Arguments& arguments);

  /// Under --profile, shows the table, writes the trace and returns the same as JSON. Else null.
  Json report(Console& console) const;

 private:
  std::string trace_path_;
  std::optional<NanCheck> nan_check_;
  std::optional<Profiler> profiler_;
};

}  // namespace polyad::cli
