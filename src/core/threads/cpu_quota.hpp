// The CPU time that a container grants, which OpenMP's own default ignores.
#pragma once

#include <optional>
#include <string>

namespace polyad {

/// The tightest cgroup (version 1 or 2) quota on this process, in whole CPUs and at least 1.
/// `root` is put before /proc and /sys.
std::optional<int> cpu_quota(const std::string& root = "");

}  // namespace polyad
