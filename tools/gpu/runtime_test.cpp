// cuda_device.cpp and cublas.cpp, which the emulation leaves out, against mock_cuda.cpp.
#include "polyad/runtime.hpp"

#include <cublas_v2.h>

#include <cstdlib>
#include <functional>
#include <future>
#include <numeric>
#include <vector>

#include "backend/cuda/instances.hpp"
#include "mock_cuda.hpp"
#include "testing.hpp"

namespace polyad::cuda {

// In place of the kernels, which would bring the real runtime along.
const Backend& device_backend() { return emulated::device_backend(); }
const MixtureDevice& mixture_device() { return emulated::mixture_device(); }

namespace {

#define CHECK_REPORTED(name, ...)      \
  mock::machine().failing_call = name; \
  CHECK_THROWS_WITH((__VA_ARGS__), ContainsSubstring(name " failed: as planned"))

// A process opens its GPU once, so the refusals must come first.
void check_refusals() {
  mock::machine() = {.driver = 0};
  CHECK_THROWS_WITH(device(), ContainsSubstring("no NVIDIA driver is installed"));
  mock::machine() = {.driver = 11080};
  CHECK_THROWS_WITH(device(), ContainsSubstring("supports CUDA 11.8, but this build needs"));
  mock::machine() = {.gpus = 0};
  CHECK_THROWS_WITH(device(), ContainsSubstring("finds no GPU"));
  mock::machine() = {.failing_call = "cudaGetDeviceCount"};
  CHECK_THROWS_WITH(device(), ContainsSubstring("cannot use the cuda device: as planned"));
  CHECK_REPORTED("cudaSetDevice", device());
  CHECK_REPORTED("cudaStreamCreateWithFlags", device());
  CHECK_REPORTED("cublasCreate_v2", device());
  CHECK_REPORTED("cublasSetStream_v2", device());
  CHECK_REPORTED("cudaMallocHost", device());
}

void check_uploads() {
  std::vector<int> values(10'000'000);  // More than the pinned buffer holds.
  std::iota(values.begin(), values.end(), 0);
  const std::vector<int> expected = values;
  const DeviceBuffer memory(device(), sizeof(int) * values.size());
  const int waits = mock::machine().waits;
  for (const int at : {0, 1, 2}) device().upload(&values[at], sizeof(int), memory.as<int>() + at);
  CHECK(mock::machine().waits == waits);
  device().upload(&values[3], sizeof(int) * (values.size() - 3), memory.as<int>() + 3);
  CHECK(mock::machine().waits == waits + 1);
  values.assign(values.size(), -1);
  device().download(memory.as<int>(), sizeof(int) * values.size(), values.data());
  CHECK((values == expected));
}

// Every extent and step differs, so that no two arguments could be swapped unnoticed.
template <class T>
std::vector<T> product_on(Device& target, int variant, Index count) {
  std::vector<T> values(400);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<T>(i * i % 13);
  const DeviceBuffer buffer(target, sizeof(T) * values.size());
  T* const memory = buffer.as<T>();
  target.upload(values.data(), sizeof(T) * values.size(), memory);
  target.gemm({sizeof(T) == 4 ? DType::f32 : DType::f64,
               2,
               3,
               4,
               {memory, 6, 9, (variant & 1) != 0},
               {memory + 100, 7, 10, (variant & 2) != 0},
               memory + 200,
               8,
               30,
               count,
               (variant & 4) != 0});
  target.download(memory, sizeof(T) * values.size(), values.data());
  return values;
}

void check_products() {
  for (int variant = 0; variant < 8; ++variant) {
    for (const Index count : {1, 5}) {
      CAPTURE(variant, count);
      CHECK(product_on<float>(device(), variant, count) ==
            product_on<float>(emulated::device(), variant, count));
      CHECK(product_on<double>(device(), variant, count) ==
            product_on<double>(emulated::device(), variant, count));
    }
  }
}

std::vector<unsigned> launched;

void launch_one() {
  const mock::Kernel kernel = [](int argument, unsigned blocks, unsigned threads) {
    launched = {static_cast<unsigned>(argument), blocks, threads};
  };
  int argument = 7;
  void* arguments[] = {&argument};
  launch_kernel(reinterpret_cast<const void*>(kernel), 3, 256, arguments);
}

// Whatever else is queued, a deferred kernel must come first.
void check_deferring() {
  static std::size_t launched_bytes;
  const DeviceBuffer memory(device(), 4);
  int value = 0;
  const std::function<void()> others[] = {
      [&] { device().upload(&value, 4, memory.as<int>()); },
      [&] { device().download(memory.as<int>(), 4, &value); }, [] { device().synchronize(); },
      [] { device().begin_launch(); },
      [&] {
        float* const one = memory.as<float>();
        device().gemm(
            {DType::f32, 1, 1, 1, {one, 1, 0, false}, {one, 1, 0, false}, one, 1, 0, 1, false});
      }};
  for (const auto& other : others) {
    launched_bytes = 0;
    const std::byte record[8] = {};
    for (int i = 0; i < 2; ++i)
      device().defer(record,
                     [](std::span<const std::byte> records) { launched_bytes = records.size(); });
    CHECK(launched_bytes == 0);
    other();
    CHECK(launched_bytes == 16);
  }
}

void check_math_modes() {
  allow_tf32(true);
  product_on<float>(device(), 0, 1);
  CHECK(mock::machine().math_mode == CUBLAS_TF32_TENSOR_OP_MATH);
  allow_tf32(false);
  product_on<float>(device(), 0, 1);
  CHECK(mock::machine().math_mode == CUBLAS_PEDANTIC_MATH);
}

void check_new_threads() {
  const auto on_new_thread = [](const auto& work) { std::async(std::launch::async, work).get(); };
  CHECK_NOTHROW(
      on_new_thread([] { product_on<float>(device(), 0, 1); }));  // The pool has its memory.
  CHECK_NOTHROW(on_new_thread([] { const DeviceBuffer fresh(device(), 1 << 16); }));
  CHECK_NOTHROW(on_new_thread([] { device().available_bytes(); }));
  CHECK_NOTHROW(on_new_thread(launch_one));
}

void check_failures() {
  const DeviceBuffer memory(device(), 4);
  int value = 0;
  CHECK_REPORTED("cudaMalloc", device().allocate(1 << 20));
  CHECK_REPORTED("cudaMemGetInfo", device().available_bytes());
  CHECK_REPORTED("cudaMemcpyAsync", device().upload(&value, 4, memory.as<int>()));
  CHECK_REPORTED("cudaMemcpyAsync", device().download(memory.as<int>(), 4, &value));
  CHECK_REPORTED("cudaStreamSynchronize", device().download(memory.as<int>(), 4, &value));
  CHECK_REPORTED("cudaLaunchKernel", launch_one());
  mock::machine().failing_call = "cudaLaunchKernel";
  mock::machine().launch_failure = cudaErrorUnsupportedPtxVersion;
  CHECK_THROWS_WITH(launch_one(), ContainsSubstring("the driver is too old to compile it"));
  CHECK_REPORTED("cublasSetMathMode", product_on<float>(device(), 0, 1));
  CHECK_REPORTED("cublasSgemm_v2", product_on<float>(device(), 0, 1));
  CHECK_REPORTED("cublasDgemmStridedBatched", product_on<double>(device(), 0, 2));
  CHECK_REPORTED("cudaFree", device().release_cache());
  CHECK_THROWS_WITH(device().allocate(std::size_t{2} << 30),
                    ContainsSubstring("2048 MiB more are needed, 1 are in use by this process, and "
                                      "1024 are free"));
}

TEST_CASE("the GPU's device makes the right calls, and reports each failure") {
  setenv("NVIDIA_TF32_OVERRIDE", "1", 1);
  check_refusals();
  check_uploads();
  check_products();
  launch_one();
  CHECK(launched.empty());
  device().synchronize();
  CHECK(launched == std::vector<unsigned>{7, 3, 256});
  check_deferring();
  check_math_modes();
  check_new_threads();
  check_failures();
}

}  // namespace
}  // namespace polyad::cuda
