// The first GPU that CUDA shows. Every call of CUDA's runtime is in this file.
#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstring>
#include <string>

#include "backend/cuda/cublas.hpp"
#include "backend/cuda/instances.hpp"
#include "polyad/require.hpp"

namespace polyad::cuda {
namespace {

const char* remedy_for(cudaError_t status) {
  switch (status) {
    case cudaErrorNoKernelImageForDevice:
      return ". Build Polyad with this GPU in CUDA_ARCHITECTURES";
    case cudaErrorUnsupportedPtxVersion:
      return ". This build has only PTX for this GPU, and the driver is too old to compile it. "
             "Update the driver, or build Polyad with this GPU in CUDA_ARCHITECTURES";
    default: return "";
  }
}

// A failure in queued work is reported by some later call.
void check(cudaError_t status, const char* call) {
  if (status == cudaSuccess) return;
  const std::string message = join_text(call, " failed: ", cudaGetErrorString(status));
  if (status == cudaErrorMemoryAllocation) throw DeviceFull(message);
  throw Error(message + remedy_for(status));
}

std::string version_text(int version) {
  return join_text(version / 1000, '.', version % 1000 / 10);
}

void require_gpu() {
  constexpr const char* refusal = "cannot use the cuda device: ";
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess && count > 0) return;
  require(status != cudaSuccess && status != cudaErrorNoDevice, refusal,
          "the NVIDIA driver finds no GPU. Check nvidia-smi and CUDA_VISIBLE_DEVICES");
  int driver = 0;
  const bool has_driver = status != cudaErrorStubLibrary &&
                          (cudaDriverGetVersion(&driver) != cudaSuccess || driver > 0);
  require(has_driver, refusal, "no NVIDIA driver is installed");
  require(status != cudaErrorInsufficientDriver, refusal, "the NVIDIA driver supports CUDA ",
          version_text(driver), ", but this build needs ", version_text(CUDART_VERSION),
          ". Update the driver, or build with an older toolkit");
  reject(refusal, cudaGetErrorString(status));
}

// CUDA keeps a current GPU for each thread. cuBLAS fails on a thread that has none, and a program
// that uses CUDA itself may have picked another.
void select_gpu() { check(cudaSetDevice(0), "cudaSetDevice"); }

cudaStream_t open_stream() {
  require_gpu();
  select_gpu();
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "cudaStreamCreateWithFlags");
  return stream;
}

class CudaDevice final : public Device {
 public:
  CudaDevice() : stream_(open_stream()), cublas_(stream_) {
    check(cudaMallocHost(&staging_, staging_bytes), "cudaMallocHost");
  }

  std::string_view name() const override { return "cuda"; }
  const Backend& backend() const override { return device_backend(); }
  const MixtureDevice& mixtures() const override { return mixture_device(); }

  void launch(const void* kernel, unsigned blocks, unsigned threads, void** arguments) {
    select_gpu();
    check(cudaLaunchKernel(kernel, dim3(blocks), dim3(threads), arguments, 0, stream_),
          "cudaLaunchKernel");
  }

 private:
  static constexpr std::size_t staging_bytes = std::size_t{32} << 20;

  void* acquire_block(std::size_t bytes) override {
    select_gpu();
    void* block = nullptr;
    const cudaError_t status = cudaMalloc(&block, bytes);
    if (status == cudaErrorMemoryAllocation) return nullptr;
    check(status, "cudaMalloc");
    return block;
  }

  void release_block(void* block) override { check(cudaFree(block), "cudaFree"); }

  std::size_t unclaimed_bytes() override {
    select_gpu();
    std::size_t unclaimed = 0, total = 0;
    check(cudaMemGetInfo(&unclaimed, &total), "cudaMemGetInfo");
    return unclaimed;
  }

  // Only a copy from pinned memory is sure not to wait for the stream. So uploads pass through a
  // pinned buffer. Its space is reused only after a wait, when the GPU is known to have read it.
  void copy_in(const void* host, std::size_t bytes, void* memory) override {
    const std::lock_guard lock(mutex_);
    for (std::size_t done = 0; done < bytes;) {
      if (staged_ == staging_bytes) {
        ++counts().waits;
        drain();
      }
      const std::size_t part = std::min(bytes - done, staging_bytes - staged_);
      std::byte* const stage = static_cast<std::byte*>(staging_) + staged_;
      std::memcpy(stage, static_cast<const std::byte*>(host) + done, part);
      check(cudaMemcpyAsync(static_cast<std::byte*>(memory) + done, stage, part,
                            cudaMemcpyHostToDevice, stream_),
            "cudaMemcpyAsync");
      staged_ += part;
      done += part;
    }
  }

  void copy_out(const void* memory, std::size_t bytes, void* host) override {
    const std::lock_guard lock(mutex_);
    check(cudaMemcpyAsync(host, memory, bytes, cudaMemcpyDeviceToHost, stream_), "cudaMemcpyAsync");
    drain();
  }

  void wait() override {
    const std::lock_guard lock(mutex_);
    drain();
  }

  void drain() {
    check(cudaStreamSynchronize(stream_), "cudaStreamSynchronize");
    staged_ = 0;
  }

  void multiply(const ColumnGemm& product) override {
    const std::lock_guard lock(mutex_);
    select_gpu();
    cublas_.gemm(product);
  }

  std::mutex mutex_;
  cudaStream_t stream_;
  Cublas cublas_;
  void* staging_ = nullptr;
  std::size_t staged_ = 0;
};

// Never destroyed, so nothing calls the runtime after its own teardown at exit.
CudaDevice& instance() {
  static auto* const opened = new CudaDevice;
  return *opened;
}

}  // namespace

Device& device() { return instance(); }

void launch_kernel(const void* kernel, unsigned blocks, unsigned threads, void** arguments) {
  instance().launch(kernel, blocks, threads, arguments);
}

}  // namespace polyad::cuda
