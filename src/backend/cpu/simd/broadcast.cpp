// Functions of each pair of elements, where either array may be repeated.
#include "backend/cpu/simd/cpu_backend.hpp"
#include "backend/cpu/simd/planes.hpp"

namespace polyad::POLYAD_ISA {
namespace {

// Within a row, an operand either moves on (step 1) or stays on one element (step 0).
template <class T>
using PlaneMap = void (*)(Walk::Loop rows, Walk::Loop columns, const T* a, const T* b, T* out);

template <class T, class Formula>
PlaneMap<T> plane_map(Formula /*formula*/) {
  return [](Walk::Loop rows, Walk::Loop columns, const T* a, const T* b, T* out) {
    for (Index row = 0; row < rows.extent; ++row) {
      const Vector<T> first_a = broadcast(*a), first_b = broadcast(*b);
      for_each_vector<T>(columns.extent, [&](Index i, auto access) {
        access.store(out + i, Formula{}(columns.first_step != 0 ? access.load(a + i) : first_a,
                                        columns.second_step != 0 ? access.load(b + i) : first_b));
      });
      a += rows.first_step;
      b += rows.second_step;
      out += columns.extent;
    }
  };
}

template <class T>
PlaneMap<T> plane_map_for(Binary function) {
  using V = Vector<T>;
  switch (function) {
    case Binary::add: return plane_map<T>([](V x, V y) { return x + y; });
    case Binary::subtract: return plane_map<T>([](V x, V y) { return x - y; });
    case Binary::multiply: return plane_map<T>([](V x, V y) { return x * y; });
    case Binary::divide: return plane_map<T>([](V x, V y) { return x / y; });
    case Binary::maximum: return plane_map<T>([](V x, V y) { return maximum(x, y); });
    case Binary::minimum: return plane_map<T>([](V x, V y) { return minimum(x, y); });
    case Binary::gate: return plane_map<T>([](V x, V y) { return y != 0 ? x : V{}; });
    case Binary::equal:
      return plane_map<T>([](V x, V y) { return x == y ? broadcast(T{1}) : V{}; });
    case Binary::remainder: break;
  }
  __builtin_unreachable();
}

constexpr Index block_size = 1024;

// One operand's elements for a block, in the order of the result.
class Spread {
 public:
  Spread() { offsets_[0] = 0; }

  // Repeats all that it has so far, moving on by `step` each time.
  void add_outer_loop(Index extent, Index step) {
    is_contiguous_ = is_contiguous_ && step == size_;
    for (Index i = size_; i < size_ * extent; ++i) offsets_[i] = offsets_[i - size_] + step;
    size_ *= extent;
  }

  // Each task's copy, which serves again as long as the block starts at the same place.
  template <class T>
  struct Copy {
    const T* source;
    Index count;
    T values[block_size];
  };

  template <class T>
  const T* of(const T* source, Index count, Copy<T>& copy) const {
    if (is_contiguous_) return source;
    if (copy.source != source || copy.count < count) {
      _Pragma("GCC unroll 4") for (Index i = 0; i < count; ++i) copy.values[i] =
          source[offsets_[i]];
      copy.source = source;
      copy.count = count;
    }
    return copy.values;
  }

 private:
  Index offsets_[block_size];
  Index size_ = 1;
  bool is_contiguous_ = true;
};

// Rows that are shorter than a vector would leave most lanes idle. So the inner loops are taken as
// one block, and an operand that repeats within it is first spread out.
template <class T>
void map_short_rows(PlaneMap<T> map, Walk walk, const T* a, const T* b, T* out) {
  Spread left, right;
  Index inner = 1;
  for (; walk.depth > 1 && inner * walk.run().extent <= block_size / 4; --walk.depth) {
    left.add_outer_loop(walk.run().extent, walk.run().first_step);
    right.add_outer_loop(walk.run().extent, walk.run().second_step);
    inner *= walk.run().extent;
  }
  const Index taken = smaller(block_size / inner, walk.run().extent);
  left.add_outer_loop(taken, walk.run().first_step);
  right.add_outer_loop(taken, walk.run().second_step);
  const Walk::Loop loop = walk.run();
  const Index per_run = divide_up(loop.extent, taken);
  for_each_piece(walk.run_count() * per_run, taken * inner, [&](Index first, Index blocks) {
    Spread::Copy<T> copies[2];
    copies[0].source = copies[1].source = nullptr;
    for (Index block = first; block < first + blocks; ++block) {
      const Index run = block / per_run, skipped = block % per_run * taken;
      const Index count = smaller(taken, loop.extent - skipped) * inner;
      const Walk::Offsets start = walk.start_of_run(run);
      map({1, 0, 0}, {count, 1, 1},
          left.of(a + start.first + skipped * loop.first_step, count, copies[0]),
          right.of(b + start.second + skipped * loop.second_step, count, copies[1]),
          out + (run * loop.extent + skipped) * inner);
    }
  });
}

template <class T>
void map_pairs(PlaneMap<T> map, const Walk& walk, const T* a, const T* b, T* out) {
  if (walk.run().extent < lanes<T> && walk.run_count() > block_size)
    return map_short_rows(map, walk, a, b, out);
  Planes(walk).for_each([&](const Plane& plane) {
    map(plane.rows, plane.columns, a + plane.start.first, b + plane.start.second,
        out + plane.position);
  });
}

}  // namespace

void CpuBackend::map(DType dtype, Binary function, const Walk& walk, const void* a, const void* b,
                     void* out) const {
  if (function == Binary::remainder) return Backend::map(dtype, function, walk, a, b, out);
  with_real_type(dtype, [&]<class T>(T) {
    map_pairs(plane_map_for<T>(function), walk, static_cast<const T*>(a), static_cast<const T*>(b),
              static_cast<T*>(out));
  });
}

}  // namespace polyad::POLYAD_ISA
