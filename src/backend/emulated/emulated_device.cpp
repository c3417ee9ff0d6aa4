// A device that runs the GPU's kernels on the CPU, one body at a time, and checks what they touch.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "backend/cpu/blas.hpp"
#include "backend/emulated/emulated_memory.hpp"
#include "backend/emulated/launch_emulated.hpp"
#include "core/pool.hpp"
#include "polyad/random.hpp"
#include "polyad/require.hpp"
#include "polyad/runtime.hpp"

namespace polyad::emulated {
namespace {

// A smaller number is not taken for a pointer. The heap and the stacks lie above this bit. Below it
// are ordinary sizes, and the terabytes that AddressSanitizer maps for itself.
#ifdef POLYAD_ADDRESS_SANITIZER
constexpr int lowest_pointer_bit = 45;
#else
constexpr int lowest_pointer_bit = 32;
#endif

// mincore succeeds only on an address that the process has mapped.
bool is_host_pointer(std::uint64_t word) {
  if (word >> lowest_pointer_bit == 0 || word >> 48 != 0) return false;
  static const auto page = static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
  unsigned char resident = 0;
  return mincore(reinterpret_cast<void*>(word / page * page), 1, &resident) == 0;
}

void refuse_host_pointers(std::span<const std::byte> captures) {
  std::uint64_t word = 0;
  for (; captures.size() >= sizeof word; captures = captures.subspan(sizeof word)) {
    std::memcpy(&word, captures.data(), sizeof word);
    if (is_host_pointer(word)) report_fault("a kernel's arguments hold a host pointer");
  }
}

void refuse_device_pointer(const void* host) {
  if (Memory::is_its_address(host))
    report_fault("a device pointer was given for the host's memory");
}

// A matrix as it is stored, column by column.
struct Stored {
  const void* data;
  Index rows;
  Index columns;
  Index leading;
  Index step;
};

Stored stored(const ColumnGemm::Operand& operand, Index rows, Index columns) {
  if (operand.transposed) std::swap(rows, columns);
  return {operand.data, rows, columns, operand.leading, operand.step};
}

// For builds without OpenBLAS. It adds in T, term by term, so it rounds no better than cuBLAS.
template <class T>
void plain_gemm(const ColumnGemm& product) {
  const auto at = [](const ColumnGemm::Operand& operand, Index row, Index column) {
    if (operand.transposed) std::swap(row, column);
    return static_cast<const T*>(operand.data)[row + column * operand.leading];
  };
  for (Index column = 0; column < product.n; ++column) {
    for (Index row = 0; row < product.m; ++row) {
      T& c = static_cast<T*>(product.c)[row + column * product.c_leading];
      T sum = 0;
      for (Index i = 0; i < product.k; ++i) sum += at(product.a, row, i) * at(product.b, i, column);
      c = product.accumulate ? c + sum : sum;
    }
  }
}

class EmulatedDevice final : public Device {
 public:
  std::string_view name() const override { return "emulated"; }
  const Backend& backend() const override { return device_backend(); }
  const MixtureDevice& mixtures() const override { return mixture_device(); }

  void* allocate(std::size_t bytes) override {
    void* const block = Device::allocate(bytes);
    try {
      const std::lock_guard lock(mutex_);
      memory_.open(block, is_dry ? 0 : bytes);
    } catch (const std::bad_alloc&) {
      Device::free(block);
      throw;
    }
    return block;
  }

  void free(void* block) noexcept override {
    {
      const std::lock_guard lock(mutex_);
      memory_.close(block);
    }
    Device::free(block);
  }

  // A freed buffer is closed at once, so the kernel cannot wait. It is deferred only to be counted.
  void defer(std::span<const std::byte> record, MergedLaunch launch) override {
    launch(record);
    Device::defer(record, [](std::span<const std::byte> /*records*/) {});
  }

  // Stepping through the indices by a random stride visits each once, if the stride and the count
  // have no common factor.
  void run(Index count, void (*call)(const void*, Index), const void* body) {
    if (is_dry) return;
    const std::lock_guard lock(mutex_);
    memory_.begin_launch(count);
    Index step = order_.below(count);
    while (std::gcd(step, count) != 1) ++step;
    Index next = order_.below(count);
    for (Index done = 0; done < count; ++done) {
      memory_.begin_body(next);
      call(body, next);
      next += next + step < count ? step : step - count;
    }
  }

  /// For the bodies, which run() calls with the lock held.
  Memory& memory() { return memory_; }

  bool is_dry = false;

 private:
  void* acquire_block(std::size_t bytes) override {
    const std::lock_guard lock(mutex_);
    return memory_.add_block(bytes);
  }

  void release_block(void* block) override {
    const std::lock_guard lock(mutex_);
    memory_.remove_block(block);
  }

  std::size_t unclaimed_bytes() override {
    const std::lock_guard lock(mutex_);
    return memory_.unclaimed_bytes();
  }

  void copy_in(const void* host, std::size_t bytes, void* memory) override {
    refuse_device_pointer(host);
    if (is_dry) return;
    const std::lock_guard lock(mutex_);
    memory_.begin_launch(1);
    std::memcpy(memory_.write(memory, bytes, sizeof(float)), host, bytes);
  }

  void copy_out(const void* memory, std::size_t bytes, void* host) override {
    refuse_device_pointer(host);
    const std::lock_guard lock(mutex_);
    if (is_dry) {
      std::memset(host, 0, bytes);
    } else {
      std::memcpy(host, memory_.peek(memory, bytes), bytes);
    }
  }

  void wait() override {}

  // The reads and the writes count as different bodies, so a c that overlaps an input or another c
  // is reported as a race.
  void multiply(const ColumnGemm& product) override {
    if (product.dtype == DType::i32) report_fault("GEMM takes f32 or f64");
    if (std::min({product.m, product.n, product.k, product.count}) < 1)
      report_fault("GEMM was given a size that is not positive");
    if (is_dry) return;
    const auto unit = static_cast<std::size_t>(byte_size(product.dtype));
    const auto read = [&](void* column, std::size_t bytes) {
      return memory_.read(column, bytes, unit);
    };
    const auto write = [&](void* column, std::size_t bytes) {
      if (product.accumulate) read(column, bytes);
      return memory_.write(column, bytes, unit);
    };
    const std::lock_guard lock(mutex_);
    memory_.begin_launch(2 * product.count);
    for (Index item = 0; item < product.count; ++item) {
      ColumnGemm on_host = product;
      memory_.begin_body(2 * item);
      on_host.a.data = touch(stored(product.a, product.m, product.k), item, unit, read);
      on_host.b.data = touch(stored(product.b, product.k, product.n), item, unit, read);
      memory_.begin_body(2 * item + 1);
      on_host.c = touch({product.c, product.m, product.n, product.c_leading, product.c_step}, item,
                        unit, write);
      if (blas_is_usable()) {
        blas_column_gemm(on_host);
      } else {
        with_real_type(product.dtype, [&]<class T>(T) { plain_gemm<T>(on_host); });
      }
    }
  }

  // Calls `access` on each column of one matrix of a batch. Returns the matrix's host address.
  template <class Access>
  static auto touch(const Stored& matrix, Index item, std::size_t unit, const Access& access)
      -> decltype(access(nullptr, 0)) {
    if (matrix.leading < matrix.rows) {
      report_fault(join_text("GEMM was given a leading dimension of ", matrix.leading,
                             " for columns of ", matrix.rows));
    }
    const auto touch_column = [&](Index column) {
      const auto start = reinterpret_cast<std::uintptr_t>(matrix.data);
      return access(
          reinterpret_cast<void*>(start + (item * matrix.step + column * matrix.leading) * unit),
          matrix.rows * unit);
    };
    for (Index column = 1; column < matrix.columns; ++column) touch_column(column);
    return touch_column(0);
  }

  std::mutex mutex_;
  Memory memory_;
  Rng order_;
};

EmulatedDevice& instance() {
  static auto* const only = new EmulatedDevice;
  return *only;
}

}  // namespace

Device& device() { return instance(); }

void set_dry_run(bool is_dry) { instance().is_dry = is_dry; }

const void* check_read(const void* address, std::size_t bytes) {
  return instance().memory().read(address, bytes, bytes);
}

void* check_write(void* address, std::size_t bytes) {
  return instance().memory().write(address, bytes, bytes);
}

void run_shuffled(Index count, void (*call)(const void* body, Index i), const void* body,
                  std::span<const std::byte> captures) {
  if (count <= 0) return;
  refuse_host_pointers(captures);
  instance().run(count, call, body);
}

}  // namespace polyad::emulated

// The library's only way into the emulation. A static program that lacks this call links none of
// it.
void polyad::detail::use_emulated_device() { choose_device(&emulated::device()); }
