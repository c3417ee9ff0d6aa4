#include "core/threads/cpu_quota.hpp"

#include <algorithm>
#include <cstdint>
#include <fstream>

namespace polyad {
namespace {

constexpr std::int64_t unlimited = 1 << 20;

// Version 2 writes "max" for no limit, and version 1 writes -1.
std::int64_t quota_in(const std::string& folder) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? std::max<std::int64_t>(1, quota / period) : unlimited;
}

std::int64_t quota_with_ancestors(const std::string& mount, std::string group) {
  std::int64_t tightest = quota_in(mount);
  for (; group.size() > 1 && group.front() == '/'; group.erase(group.rfind('/'))) {
    tightest = std::min(tightest, quota_in(mount + group));
  }
  return tightest;
}

}  // namespace

std::optional<int> cpu_quota(const std::string& root) {
  std::int64_t tightest = unlimited;
  std::ifstream groups(root + "/proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string group;
  while (std::getline(groups, id, ':') && std::getline(groups, controllers, ':') &&
         std::getline(groups, group)) {
    if (controllers.empty()) {
      tightest = std::min(tightest, quota_with_ancestors(root + "/sys/fs/cgroup", group));
    } else if (("," + controllers + ",").find(",cpu,") != std::string::npos) {
      tightest = std::min(tightest, quota_with_ancestors(root + "/sys/fs/cgroup/cpu", group));
    }
  }
  if (tightest == unlimited) return std::nullopt;
  return static_cast<int>(tightest);
}

}  // namespace polyad
