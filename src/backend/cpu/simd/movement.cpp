// Filling, converting and moving elements. To be moved, an i32 passes for an f32.
#include "backend/cpu/simd/cpu_backend.hpp"
#include "backend/cpu/simd/planes.hpp"
#include "backend/cpu/simd/product.hpp"

namespace polyad::POLYAD_ISA {
namespace {

template <class Body>
void with_carrier_type(DType dtype, const Body& body) {
  with_real_type(dtype == DType::i32 ? DType::f32 : dtype, body);
}

template <class T>
POLYAD_INLINE void fill_run(T value, Index count, T* to) {
  // A broadcast might be an arithmetic instruction, which would change an i32 that looks like a
  // NaN.
  const Vector<T> all = from_bits<T>(Bits<T>{} + __builtin_bit_cast(IntegerFor<T>, value));
  for_each_vector<T>(count, [&](Index i, auto access) { access.store(to + i, all); });
}

template <class T>
void copy_plane(const Walk::Loop rows, const Walk::Loop columns, const T* from, T* to) {
  if (rows.first_step == 1 && columns.second_step == 1 && columns.first_step > 1)
    return transpose(from, columns.first_step, columns.extent, rows.extent, to, rows.second_step);
  for (Index row = 0; row < rows.extent; ++row, from += rows.first_step, to += rows.second_step) {
    if (columns.second_step == 1 && columns.first_step == 1) {
      copy_run(from, columns.extent, to);
    } else if (columns.second_step == 1 && columns.first_step == 0) {
      fill_run(*from, columns.extent, to);
    } else {
      for (Index i = 0; i < columns.extent; ++i)
        to[i * columns.second_step] = from[i * columns.first_step];
    }
  }
}

template <class T>
void add_plane(const Walk::Loop rows, const Walk::Loop columns, const T* from, T* to) {
  const bool is_run = columns.first_step == 1 && columns.second_step == 1;
  for (Index row = 0; row < rows.extent; ++row, from += rows.first_step, to += rows.second_step) {
    if (is_run) add_run(from, columns.extent, to);
    for (Index i = 0; i < columns.extent && !is_run; ++i)
      to[i * columns.second_step] += from[i * columns.first_step];
  }
}

// If the innermost loop jumps through the source while another reads it in order, that one is moved
// next to it. Then each plane is a transposition, which uses whole cache lines on both sides.
bool make_transposing(Walk& walk) {
  if (walk.run().first_step <= 1 || walk.run().second_step != 1) return false;
  for (int level = 0; level < walk.depth - 1; ++level) {
    if (walk.loops[level].first_step != 1) continue;
    const Walk::Loop in_order = walk.loops[level];
    for (; level < walk.depth - 2; ++level) walk.loops[level] = walk.loops[level + 1];
    walk.loops[level] = in_order;
    return true;
  }
  return false;
}

template <class From, class To>
void convert_real(Index count, const From* in, To* out) {
  for_each_piece(count, 1, [=](Index first, Index size) {
    _Pragma("omp simd") for (Index i = first; i < first + size; ++i) out[i] =
        static_cast<To>(in[i]);
  });
}

}  // namespace

void CpuBackend::fill(DType dtype, Index count, double value, void* out) const {
  if (dtype == DType::i32) return Backend::fill(dtype, count, value, out);
  with_real_type(dtype, [&]<class T>(T) {
    for_each_piece(count, 1, [&](Index first, Index size) {
      fill_run(static_cast<T>(value), size, static_cast<T*>(out) + first);
    });
  });
}

void CpuBackend::convert(DType from, DType to, Index count, const void* in, void* out) const {
  if (from == DType::f32 && to == DType::f64)
    return convert_real(count, static_cast<const float*>(in), static_cast<double*>(out));
  if (from == DType::f64 && to == DType::f32)
    return convert_real(count, static_cast<const double*>(in), static_cast<float*>(out));
  for_each_piece(count, 1, [&](Index first, Index size) {
    Backend::convert(from, to, size, static_cast<const char*>(in) + first * byte_size(from),
                     static_cast<char*>(out) + first * byte_size(to));
  });
}

void CpuBackend::copy(DType dtype, const Walk& walk, const void* in, void* out) const {
  Walk ordered = walk;
  const bool transposes = make_transposing(ordered);
  const Index side = larger(128, piece_size / larger(ordered.run().extent, 1));
  const Planes planes = transposes ? Planes(ordered, side, 128) : Planes(ordered);
  with_carrier_type(dtype, [&]<class T>(T) {
    planes.for_each([&](const Plane& plane) {
      copy_plane(plane.rows, plane.columns, static_cast<const T*>(in) + plane.start.first,
                 static_cast<T*>(out) + plane.start.second);
    });
  });
}

void CpuBackend::add_into(DType dtype, const Walk& walk, const void* in, void* out) const {
  with_real_type(dtype, [&]<class T>(T) {
    Planes(walk).for_each([&](const Plane& plane) {
      add_plane(plane.rows, plane.columns, static_cast<const T*>(in) + plane.start.first,
                static_cast<T*>(out) + plane.start.second);
    });
  });
}

void CpuBackend::gather(DType dtype, const Axis& axis, const std::int32_t* indices, Index count,
                        const void* in, void* out) const {
  with_carrier_type(dtype, [&]<class T>(T) {
    for_each_piece(axis.outer * count, axis.inner, [&](Index first, Index picks) {
      const Index inner = axis.inner, slab_size = axis.length * inner;
      const T* slab = static_cast<const T*>(in) + first / count * slab_size;
      T* to = static_cast<T*>(out) + first * inner;
      for (Index pick = first % count; picks > 0; pick = 0, slab += slab_size) {
        const Index end = smaller(count, pick + picks);
        picks -= end - pick;
        for (; inner == 1 && pick < end; ++pick) *to++ = slab[indices[pick]];
        for (; pick < end; ++pick, to += inner) copy_run(slab + indices[pick] * inner, inner, to);
      }
    });
  });
}

// Indices may repeat, so a task takes all of them, for its own slabs or its own columns.
void CpuBackend::scatter_add(DType dtype, const Axis& axis, const std::int32_t* indices,
                             Index count, const void* in, void* out) const {
  constexpr Index width = 128;
  const Index inner = axis.inner, across = divide_up(inner, width);
  with_real_type(dtype, [&]<class T>(T) {
    for_each_piece(
        axis.outer * across, count * smaller(width, inner), [&](Index first, Index strips) {
          for (Index strip = first; strip < first + strips; ++strip) {
            const Index outer = strip / across, left = strip % across * width;
            const T* const from = static_cast<const T*>(in) + outer * count * inner + left;
            T* const to = static_cast<T*>(out) + outer * axis.length * inner + left;
            if (inner == 1) {
              for (Index pick = 0, end = count; pick < end; ++pick) to[indices[pick]] += from[pick];
              continue;
            }
            for (Index pick = 0; pick < count; ++pick)
              add_run(from + pick * inner, smaller(width, inner - left),
                      to + indices[pick] * inner);
          }
        });
  });
}

}  // namespace polyad::POLYAD_ISA
