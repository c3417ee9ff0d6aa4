// Kernels that fill, convert and move elements.
#include <algorithm>
#include <bit>

#include "backend/cuda/kernels/device_backend.hpp"
#include "backend/cuda/kernels/merged.hpp"
#include "core/draws.hpp"

namespace polyad::POLYAD_INSTANCE {
namespace {

// Moving an element needs only its size.
template <class Body>
void with_bits_type(DType dtype, const Body& body) {
  if (dtype == DType::f64) {
    body(std::int64_t{});
  } else {
    body(std::int32_t{});
  }
}

struct UnpackLevels {
  In<std::uint32_t> in;
  Out<float> out;
  POLYAD_KERNEL void operator()(Index i) const {
    out[i] = intensity_of(static_cast<std::uint8_t>(in[i / 4] >> (8 * (i % 4))));
  }
};

// in [outer, count, inner] -> out [runs, outer, length, inner]
//
// Atomic additions would come in any order, and round differently each time. So the axis is cut
// into bands, and the indices are dealt into runs. A thread reads one run of indices, and adds the
// elements that fall into its own band. The caller sums over the runs.
template <class T>
struct ScatterAdd {
  Axis axis;
  Divisor bands;
  Divisor columns;
  Index runs;
  In<std::int32_t> indices;
  Index count;
  In<T> in;
  Out<T> out;
  POLYAD_KERNEL void operator()(Index i) const {
    const auto [row, band, inner] = place_in(bands, columns, i);
    const Index run = row / axis.outer, outer = row % axis.outer;
    const Index band_length = divide_up(axis.length, bands.value()), first = band * band_length;
    for (Index pick = run; pick < count; pick += runs) {
      const Index position = indices[pick];
      if (position < first || position >= first + band_length) continue;
      out[(row * axis.length + position) * axis.inner + inner] +=
          in[(outer * count + pick) * axis.inner + inner];
    }
  }
};

// In f64 for either dtype, so that a seed draws the numbers that it draws on the CPU.
template <class T>
struct Draw {
  Distribution distribution;
  draws::State rng;
  T below_one;
  Out<T> out;
  POLYAD_KERNEL void operator()(Index i) const {
    const std::uint64_t bits = draws::bits(rng.key, rng.position + i);
    if (distribution == Distribution::normal) {
      out[i] = static_cast<T>(draws::normal(bits));
    } else {
      out[i] = Formulas<T>::minimum(static_cast<T>(draws::uniform(bits)), below_one);
    }
  }
};

}  // namespace

const Backend& device_backend() {
  static const auto* const kernels = new DeviceBackend;
  return *kernels;
}

void DeviceBackend::fill(DType dtype, Index count, double value, void* out) const {
  with_any_type(dtype, [&]<class T>(T) {
    launch_or_merge(count, Fill<T>{saturate<T>(value), out});
  });
}

void DeviceBackend::convert(DType from, DType to, Index count, const void* in, void* out) const {
  with_any_type(from, [&]<class From>(From) {
    with_any_type(to, [&]<class To>(To) { launch_or_merge(count, Convert<From, To>{in, out}); });
  });
}

void DeviceBackend::unpack_levels(Index count, const void* in, float* out) const {
  launch(count, UnpackLevels{in, out});
}

void DeviceBackend::copy(DType dtype, const Walk& walk, const void* in, void* out) const {
  with_bits_type(dtype, [&]<class T>(T) {
    with_device_walk(walk, [&]<class Path>(Index count, const Path& path) {
      launch_or_merge(count, Copy<T, Path>{path, in, out});
    });
  });
}

void DeviceBackend::add_into(DType dtype, const Walk& walk, const void* in, void* out) const {
  with_real_type(dtype, [&]<class T>(T) {
    with_device_walk(walk, [&]<class Path>(Index count, const Path& path) {
      launch_or_merge(count, AddInto<T, Path>{path, in, out});
    });
  });
}

void DeviceBackend::gather(DType dtype, const Axis& axis, const std::int32_t* indices, Index count,
                           const void* in, void* out) const {
  with_bits_type(dtype, [&]<class T>(T) {
    launch_or_merge(axis.outer * count * axis.inner,
                    Gather<T>{axis.length, count, axis.inner, indices, in, out});
  });
}

void DeviceBackend::scatter_add(DType dtype, const Axis& axis, const std::int32_t* indices,
                                Index count, const void* in, void* out) const {
  const Index fibres = axis.outer * axis.inner;
  if (fibres == 0 || count == 0) return;
  const Index size = fibres * axis.length;
  if (dtype == DType::f32 && count <= longest_merged_loop && size * count <= 4 * most_merged_terms)
    return launch_or_merge(size,
                           CollectPicks<float>{axis.length, axis.inner, count, indices, in, out});
  // More runs give each thread less to read. With this many, their sums are no larger than `in`.
  const Index runs = std::max<Index>(count / std::max<Index>(axis.length, 512), 1);
  // Every band reads the same indices again, so there are only enough bands to keep a GPU busy.
  const Index bands = std::min({axis.length, count, divide_up(65536, runs * fibres)});
  with_real_type(dtype, [&]<class T>(T) {
    const auto add_runs_to = [&](void* sums) {
      launch(runs * fibres * bands,
             ScatterAdd<T>{axis, bands, axis.inner, runs, indices, count, in, sums});
    };
    if (runs == 1) return add_runs_to(out);
    const Scratch<T> sums(runs * size);
    convert(dtype, dtype, size, out, sums.data());
    fill(dtype, (runs - 1) * size, 0, sums.data() + size);
    add_runs_to(sums.data());
    reduce(dtype, Reducer::sum, {1, runs, size}, sums.data(), out);
  });
}

void DeviceBackend::one_hot(DType dtype, const std::int32_t* indices, Index count, Index classes,
                            void* out) const {
  with_any_type(dtype, [&]<class T>(T) {
    launch_or_merge(count * classes, OneHot<T>{indices, classes, out});
  });
}

void DeviceBackend::random_fill(DType dtype, Distribution distribution, Rng rng, Index count,
                                void* out) const {
  const auto state = std::bit_cast<draws::State>(rng);
  with_real_type(dtype, [&]<class T>(T) {
    launch(count, Draw<T>{distribution, state, std::nextafter(T{1}, T{0}), out});
  });
}

}  // namespace polyad::POLYAD_INSTANCE
