// The emulation is only worth what it catches, so each kind of fault is planted here.
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <vector>

#include "backend/backend.hpp"
#include "backend/cuda/launch.hpp"
#include "testing.hpp"

namespace polyad::emulated {
namespace {

constexpr Index count = 100;

struct Arrays {
  Arrays() { device().backend().fill(DType::f32, count, 1, ones.data()); }
  Scratch<float> ones{count}, fresh{count};
  DeviceArray<const float> in = ones.data();
  DeviceArray<float> both = ones.data(), out = fresh.data();
};

std::vector<float> downloaded(const float* memory) {
  std::vector<float> values(count);
  device().download(memory, sizeof(float) * count, values.data());
  return values;
}

#define CHECK_FAULT(text, ...) CHECK_THROWS_WITH((__VA_ARGS__), ContainsSubstring(text))

TEST_CASE("the emulation runs each body once, in an order that changes", "[emulation]") {
  const Arrays arrays;
  static float turn;
  const auto turns = [&] {
    turn = 0;
    launch(count, [out = arrays.out](Index i) { out[i] = turn++; });
    return downloaded(arrays.fresh.data());
  };
  std::vector<float> first = turns();
  CHECK(first != turns());
  CHECK_FALSE(std::ranges::is_sorted(first));
  std::ranges::sort(first);
  for (Index i = 0; i < count; ++i) REQUIRE(first[i] == i);
}

TEST_CASE("the emulation catches races, even those that leave the right answer", "[emulation]") {
  const Arrays arrays;
  const auto in = arrays.in;
  const auto both = arrays.both, out = arrays.out;
  CHECK_FAULT("race", launch(count, [=](Index) { both[0] += 1; }));
  CHECK_FAULT("two threads write", launch(count, [=](Index i) { out[i / 2] = 0; }));
  // In some of these orders the write comes first, and in others the read.
  for (int order = 0; order < 8; ++order) {
    CHECK_FAULT("race", launch(2, [=](Index i) { both[i] = in[1]; }));
    CHECK_FAULT("race", launch(count, [=](Index i) { (i == 7 ? both : out)[i] = in[7]; }));
  }
  CHECK_NOTHROW(launch(count, [=](Index i) { both[i] = in[i] + 1; }));
  CHECK_NOTHROW(launch(count, [=](Index i) { out[i] = in[0]; }));
}

TEST_CASE("the emulation catches a missing barrier in a block", "[emulation]") {
  const Arrays arrays;
  const auto out = arrays.out;
  const auto run = [](const auto& body) { launch_blocks<float>(2, body); };
  CHECK_FAULT(
      "race in shared", run([](const Block<float>& block) {
        block.each_thread([&](int thread) { block.shared[thread] = 1; });
        block.each_thread([&](int thread) { block.shared[thread] = block.shared[thread ^ 1] + 1; });
      }));
  CHECK_FAULT("race in shared", run([](const Block<float>& block) {
                block.each_thread([&](int thread) { block.shared[thread / 2] = 1; });
              }));
  CHECK_FAULT(
      "never written", run([](const Block<float>& block) {
        block.each_thread([&](int thread) { block.shared[thread] = block.shared[thread] + 1; });
      }));
  CHECK_FAULT("outside shared", run([](const Block<float>& block) {
                block.each_thread([&](int thread) { block.shared[thread + 1] = 1; });
              }));
  CHECK_FAULT("two threads write",
              run([=](const Block<float>& block) { block.each_thread([&](int) { out[0] = 1; }); }));
  run([=](const Block<float>& block) {
    block.each_thread([&](int thread) { block.shared[thread] = static_cast<float>(thread); });
    block.each_thread([&](int thread) {
      if (thread == 0) out[block.number] = block.shared[7 + static_cast<int>(block.number)];
    });
  });
  CHECK(downloaded(arrays.fresh.data())[1] == 8);
}

TEST_CASE("a Divisor divides exactly, on both sides of 31 bits", "[emulation]") {
  const Index numbers[] = {1,
                           2,
                           3,
                           7,
                           48,
                           641,
                           65535,
                           65536,
                           1000003,
                           (1 << 30) + 1,
                           INT32_MAX - 1,
                           INT32_MAX,
                           Index{1} << 31,
                           Index{3} << 40};
  for (const Index divisor : numbers) {
    for (const Index near : numbers) {
      for (const Index i :
           {near - 1, near, near / divisor * divisor, near / divisor * divisor + divisor - 1}) {
        const auto [quotient, remainder] = Divisor(divisor).divide(i);
        REQUIRE(std::pair(quotient, remainder) == std::pair(i / divisor, i % divisor));
      }
    }
  }
}

TEST_CASE("the emulation catches a missing write, also in a buffer used before", "[emulation]") {
  device().release_cache();
  const void* const used = Arrays().ones.data();
  const Scratch<float> first(count), second(count);
  REQUIRE((first.data() == used || second.data() == used));
  for (float* const memory : {first.data(), second.data()}) {
    const DeviceArray<float> values = memory;
    launch(count - 1, [=](Index i) { values[i] = 0; });
    CHECK(std::isnan(downloaded(memory).back()));
    CHECK_FAULT("never written", launch(count, [=](Index i) { values[i] += 1; }));
  }
}

TEST_CASE("the emulation catches stray, stale and misaligned accesses", "[emulation]") {
  const Arrays arrays;
  const auto out = arrays.out;
  CHECK_FAULT("outside", launch(count + 1, [=](Index i) { out[i] = 0; }));
  CHECK_FAULT("outside", launch(count, [=](Index i) { out[i - 1] = 0; }));
  const DeviceArray<float> stale = Scratch<float>(count).data();
  CHECK_FAULT("freed", launch(count, [=](Index i) { stale[i] = 0; }));
  const DeviceArray<double> wide = arrays.fresh.data() + 1;
  CHECK_FAULT("misaligned", launch(1, [=](Index i) { wide[i] = 0; }));
}

TEST_CASE("the emulation keeps the host's pointers and the device's apart", "[emulation]") {
  const Arrays arrays;
  float host[count] = {};
  const Backend& kernels = device().backend();
  CHECK_FAULT("host pointer", kernels.fill(DType::f32, count, 0, host));
  CHECK_FAULT("host pointer", device().upload(host, sizeof host, host));
  CHECK_FAULT("host pointer", device().download(host, sizeof host, host));
  CHECK_FAULT("device pointer", device().upload(arrays.ones.data(), 4, arrays.fresh.data()));
  CHECK_FAULT("host pointer",
              kernels.gemm({DType::f64, 1, 1, 1, MatrixView{host, 1},
                            MatrixView{arrays.ones.data(), 1}, arrays.fresh.data(), 1}));
#if __has_builtin(__builtin_clear_padding)
  CHECK_FAULT("host pointer",
              launch(count, [&host, out = arrays.out](Index i) { out[i] = host[i]; }));
#endif

  // The system reports the address that would crash a program.
  int ends[2];
  REQUIRE(pipe(ends) == 0);
  CHECK(write(ends[1], arrays.ones.data(), 4) == -1);
  CHECK(errno == EFAULT);
  for (const int end : ends) close(end);
}

TEST_CASE("the emulated GEMM is column-major, and as strict as cuBLAS", "[emulation]") {
  const Arrays arrays;
  float* const memory = arrays.ones.data();
  const float columns[] = {1, 2, 3, 4, 5, 6, 1, 10, 100};
  device().upload(columns, sizeof columns, memory);
  const ColumnGemm good{
      DType::f32, 2, 1, 3,    {memory, 2, 0, false}, {memory + 6, 3, 0, false}, arrays.fresh.data(),
      2,          2, 1, false};
  const auto run = [&](void (*change)(ColumnGemm&)) {
    ColumnGemm product = good;
    change(product);
    device().gemm(product);
    const std::vector<float> result = downloaded(arrays.fresh.data());
    return std::vector(result.begin(), result.begin() + 2);
  };
  using G = ColumnGemm&;
  CHECK_FAULT("never written", run([](G g) { g.accumulate = true; }));
  CHECK(run([](G) {}) == std::vector<float>{531, 642});
  CHECK(run([](G g) { g.a = {g.a.data, 3, 0, true}; }) == std::vector<float>{321, 654});
  CHECK_FAULT("leading dimension of 2 for columns of 3", run([](G g) { g.a.transposed = true; }));
  CHECK_FAULT("leading dimension", run([](G g) { g.b.leading = 1; }));
  CHECK_FAULT("leading dimension", run([](G g) { g.c_leading = 1; }));
  CHECK_FAULT("outside", run([](G g) { g.a.leading = 50; }));
  CHECK_FAULT("not positive", run([](G g) { g.k = 0; }));
  CHECK_FAULT("at most 2147483647", run([](G g) { g.n = Index{1} << 31; }));
  CHECK_FAULT("race", run([](G g) { g.count = 2, g.c_step = 1; }));
  CHECK_FAULT("race", run([](G g) { g.c = const_cast<void*>(g.a.data); }));
}

}  // namespace
}  // namespace polyad::emulated
