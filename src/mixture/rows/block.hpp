// A few hundred rows, standardised and laid out for the kernels.
#pragma once

#include <cstdint>
#include <span>
#include <type_traits>

#include "backend/device.hpp"
#include "backend/mixture_kernels.hpp"
#include "mixture/matrix.hpp"

namespace polyad::mixture {

inline constexpr Index block_rows = longest_line;

/// The width of the lines that hold this many rows.
constexpr Index padded(Index rows) { return (rows + line_unit - 1) / line_unit * line_unit; }

/// Standard units are (value - center) / scale.
struct Scaling {
  Values center;
  Values scale;

  static Scaling identity(Index columns) { return {Values(columns, 0.0), Values(columns, 1.0)}; }
};

/// A missing cell.
struct Gap {
  std::int32_t row;
  std::int32_t column;
};

/// The number types in which a block keeps its rows.
enum class Precision { f32, f64, both };

class Block {
 public:
  Block() = default;
  /// Keeps its f64 values in the given memory, of block_rows * (columns + 1) of them.
  explicit Block(double* memory) : lent_(memory) {}
  /// A view of lines on a device, of any width, the last of which holds the weights.
  template <class T>
  Block(Lines<T> lines, Index rows) : rows_(rows), columns_(lines.count - 1), width_(lines.width) {
    const std::span<T> all(lines.data, lines.count * lines.width);
    if constexpr (std::is_same_v<T, float>) {
      narrow_ = all;
    } else {
      wide_ = all;
    }
  }
  Block(Block&&) = default;
  Block& operator=(Block&&) = default;

  /// Takes row-major values, f32 or f64. Missing cells become zero. No weights means all 1.
  template <class Source>
  void load(std::span<const Source> values, std::span<const double> weights, const Scaling& scaling,
            Precision precision);
  /// Prepares for `rows` calls of copy_row(), in order.
  void resize(Index rows, Index columns, Precision precision);
  void copy_row(Index row, const Block& source, Index source_row, double weight);

  Index rows() const { return rows_; }
  /// The rows and the padding after them, whose values and weights are zero.
  Index width() const { return width_; }
  /// Sorted by row.
  std::span<const Gap> gaps() const { return gaps_; }

  template <class T>
  Lines<const T> lines() const {
    return {storage<T>().data(), columns_, width_};
  }
  template <class T>
  const T* weights() const {
    return storage<T>().data() + columns_ * width_;
  }

 private:
  template <class T>
  std::span<const T> storage() const {
    if constexpr (std::is_same_v<T, float>) {
      return narrow_;
    } else {
      return wide_;
    }
  }

  Index rows_ = 0;
  Index columns_ = 0;
  Index width_ = 0;
  std::span<double> wide_;  // The lines, and then the weights.
  std::span<float> narrow_;
  double* lent_ = nullptr;
  PoolVector<double> owned_wide_;
  PoolVector<float> owned_narrow_;
  PoolVector<Gap> gaps_;
};

/// Where one thread works on a block: the kernels, and scratch memory that the next block reuses.
/// A pass that touches memory only through these runs on a device as it does on the CPU.
class Workspace {
 public:
  Workspace() = default;
  explicit Workspace(Device& device) : device_(&device) {}

  template <class T>
  const MixtureKernels<T>& kernels() const {
    return device_ != nullptr ? device_->mixtures().of<T>().mixture : mixture_kernels<T>();
  }
  template <class T>
  const LineKernels<T>& lines() const {
    return device_ != nullptr ? device_->mixtures().of<T>().lines : line_kernels<T>();
  }

  /// The values, where the kernels can read them. A device gets them only once, so they must
  /// neither change nor move while this lives.
  template <class T>
  const T* parameters(const PoolVector<T>& values) {
    if (device_ == nullptr) return values.data();
    return static_cast<const T*>(uploaded(values.data(), sizeof(T) * values.size()));
  }

  /// Uninitialised, and valid until the next call of reset().
  template <class T>
  T* take(Index count) {
    return static_cast<T*>(take_bytes(sizeof(T) * count));
  }
  template <class T>
  Lines<T> take_lines(Index count, Index width) {
    return {take<T>(count * width), count, width};
  }
  template <class T>
  T* take_zeros(Index count) {
    T* const values = take<T>(count);
    lines<T>().clear(values, count);
    return values;
  }
  void reset() { taken_ = 0; }

 private:
  struct Release {
    Device* device;
    void operator()(void* memory) const;
  };
  using Memory = std::unique_ptr<void, Release>;
  struct Slot {
    Memory memory{nullptr, Release{}};
    std::size_t bytes = 0;
  };
  struct Upload {
    const void* original;
    Memory copy;
  };
  Memory allocate(std::size_t bytes) const;
  void* take_bytes(std::size_t bytes);
  const void* uploaded(const void* values, std::size_t bytes);

  Device* device_ = nullptr;
  PoolVector<Slot> slots_;
  PoolVector<Upload> uploads_;
  std::size_t taken_ = 0;
};

template <class T>
Lines<const T> readable(Lines<T> lines) {
  return {lines.data, lines.count, lines.width};
}

template <class T>
T* line(Lines<T> lines, Index index) {
  return lines.data + index * lines.width;
}

}  // namespace polyad::mixture
