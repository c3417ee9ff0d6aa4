// --profile, --check-nan, --kernels, --device and --tf32, which every command takes.
#pragma once

#include <optional>
#include <string>

#include "cli/command.hpp"
#include "polyad/inspect.hpp"

namespace polyad::cli {

/// Applies those flags. The profiler and the NaN check stay on while it lives.
class Diagnostics {
 public:
  explicit Diagnostics(const Arguments& arguments);

  /// Shows the profile, writes the trace, and returns the profile as JSON. Without --profile it
  /// only returns null.
  Json report(Console& console) const;

 private:
  std::string trace_path_;
  std::optional<NanCheck> nan_check_;
  std::optional<Profiler> profiler_;
};

}  // namespace polyad::cli
