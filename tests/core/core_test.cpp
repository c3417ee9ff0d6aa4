#include <cmath>
#include <cstdint>
#include <set>

#include "backend/kernels.hpp"
#include "core/pool.hpp"
#include "core/region.hpp"
#include "core/threads/cpu_quota.hpp"
#include "core/threads/parallel.hpp"
#include "support/files.hpp"

using namespace polyad;
using namespace polyad::testing;

TEST_CASE("A shape refuses negative, overflowing and too many extents", "[core]") {
  CHECK(Shape{}.size() == 1);
  CHECK(Shape{3, 0, 2}.size() == 0);
  CHECK_THROWS_WITH((Shape{2, -1}.size()), ContainsSubstring("[2, -1]"));
  CHECK_THROWS_WITH((Shape{1L << 40, 0, 1L << 40}.size()), ContainsSubstring("too many"));
  CHECK_THROWS_WITH((Shape{1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1}), ContainsSubstring("12 axes"));
  CHECK_THROWS_WITH((Shape{2, 3}[-3]), ContainsSubstring("no axis -3"));
}

TEST_CASE("Random numbers have the right moments, and can be resumed", "[core]") {
  Rng rng(5);
  const Tensor normal = randn({200000}, rng, DType::f64);
  CHECK(mean(normal).item() == Approx(0).margin(0.01));
  CHECK(mean(square(normal)).item() == Approx(1).margin(0.015));
  CHECK(mean(square(square(normal))).item() == Approx(3).margin(0.1));
  Rng other_stream(5, 1);
  CHECK(mean(normal * randn_like(normal, other_stream)).item() == Approx(0).margin(0.01));
  CHECK(mean(square(rand({200000}, rng))).item() == Approx(1.0 / 3).margin(0.003));

  Rng resumed(5);
  resumed.seek(1234);
  CHECK(resumed.normal() == normal.at({1234}));
  const std::vector<std::int64_t> order = rng.permutation(100);
  CHECK(std::set(order.begin(), order.end()).size() == 100);
  CHECK_FALSE(std::ranges::is_sorted(order));
}

TEST_CASE("The pool aligns its blocks and counts them", "[core]") {
  const std::size_t before = memory_use().live_bytes;
  for (const std::size_t bytes : {0, 1, 64, 65, 1000, 3'000'001}) {
    const Buffer buffer(bytes);
    CHECK(reinterpret_cast<std::uintptr_t>(buffer.as<char>()) % 64 == 0);
    CHECK(memory_use().live_bytes - before >= bytes);
    CHECK(memory_use().live_bytes - before <= bytes + bytes / 8 + 64);
  }
  CHECK(memory_use().live_bytes == before);
  release_cached_memory();
  CHECK(memory_use().cached_bytes == 0);
  CHECK_THROWS_AS(Buffer(SIZE_MAX - 8), std::bad_alloc);
}

TEST_CASE("A region's blocks never overlap, and its holes join again", "[core]") {
  std::vector<std::byte> memory(100'000);
  Region region({memory.begin() + 3, memory.end()});
  std::vector<std::span<std::byte>> taken;
  Rng rng(1);
  int refusals = 0;
  const auto give_one_back = [&] {
    std::swap(taken[rng.below(std::ssize(taken))], taken.back());
    const std::span<std::byte> block = taken.back();
    REQUIRE(std::ranges::count(block, block[0]) == std::ssize(block));
    region.give_back(block.data(), block.size());
    taken.pop_back();
  };
  for (int turn = 0; turn < 1000; ++turn) {
    const std::size_t bytes = Region::unit * (1 + rng.below(60));
    if (auto* const start = static_cast<std::byte*>(region.take(bytes))) {
      REQUIRE(reinterpret_cast<std::uintptr_t>(start) % Region::unit == 0);
      REQUIRE((start >= &memory[3] && start + bytes <= memory.data() + memory.size()));
      std::ranges::fill(taken.emplace_back(start, bytes), static_cast<std::byte>(turn));
    } else {
      ++refusals;
      give_one_back();
    }
  }
  CHECK(refusals > 100);
  CHECK_FALSE(region.is_unused());
  while (!taken.empty()) give_one_back();
  CHECK(region.size() >= memory.size() - 2 * Region::unit);
  CHECK(region.take(region.size()) != nullptr);
}

TEST_CASE("parallel_for runs each task once, and rethrows the earliest failure", "[core]") {
  const RuntimeScope scope(std::string(active_kernels()), 3);
  std::vector<int> runs(100);
  parallel_for(10, [&](std::int64_t outer, int /*worker*/) {
    parallel_for(10,
                 [&](std::int64_t inner, int worker) { runs[outer * 10 + inner] += 1 + worker; });
  });
  CHECK(runs == std::vector<int>(100, 1));
  const auto fail_from_seven = [](std::int64_t task, int /*worker*/) {
    if (task >= 7) throw Error("task " + std::to_string(task));
  };
  CHECK_THROWS_WITH(parallel_for(50, fail_from_seven), "task 7");
}

TEST_CASE("The CPU quota is the tightest of a group and its ancestors", "[core]") {
  const auto quota_given = [](const std::vector<std::pair<std::string, std::string>>& files) {
    const TemporaryFolder root;
    for (const auto& [name, text] : files) root.write(name, text + "\n");
    return cpu_quota(root.path()).value_or(0);
  };
  CHECK(quota_given({}) == 0);
  const std::pair<std::string, std::string> at_root{"proc/self/cgroup", "0::/"};
  CHECK(quota_given({at_root, {"sys/fs/cgroup/cpu.max", "max 100000"}}) == 0);
  CHECK(quota_given({at_root, {"sys/fs/cgroup/cpu.max", "50000 100000"}}) == 1);
  CHECK(quota_given({{"proc/self/cgroup", "0::/a/b"},
                     {"sys/fs/cgroup/a/b/cpu.max", "800000 100000"},
                     {"sys/fs/cgroup/a/cpu.max", "350000 100000"}}) == 3);
  CHECK(quota_given({{"proc/self/cgroup", "5:memory:/\n4:cpu,cpuacct:/docker/1"},
                     {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "200000"},
                     {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000"}}) == 2);
}
