// Functions of each element, and of each pair.
#include "backend/cpu/simd/cpu_backend.hpp"
#include "backend/cpu/simd/passes.hpp"

namespace polyad::POLYAD_ISA {
namespace {

// Returns false, having done nothing, for a function that has no vector version.
template <class T>
bool map_unary(const Unary& function, Index count, const T* in, T* out) {
  using V = Vector<T>;
  const auto run = [&](auto formula) {
    flat_pass<T>(
        count, [=](Index i, auto access) { access.store(out + i, formula(access.load(in + i))); });
    return true;
  };
  const auto first = static_cast<T>(function.first);
  const auto second = static_cast<T>(function.second);
  switch (function.kind) {
    case Unary::affine: return run([=](V x) { return first * x + second; });
    case Unary::divide_by: return run([=](V x) { return x / first; });
    case Unary::divide_into: return run([=](V x) { return first / x; });
    case Unary::rectify: return run([=](V x) { return rectify(x, first); });
    case Unary::clamp:
      return run([=](V x) {
        return x < first ? broadcast(first) : x > second ? broadcast(second) : x;
      });
    case Unary::within:
      return run([=](V x) { return ((x >= first) & (x <= second)) ? broadcast(T{1}) : V{}; });
    case Unary::exp: return run([](V x) { return exp(x); });
    case Unary::log: return run([](V x) { return log(x); });
    case Unary::sqrt: return run([](V x) { return sqrt(x); });
    case Unary::abs: return run([](V x) { return abs(x); });
    case Unary::tanh: return run([](V x) { return tanh(x); });
    case Unary::sigmoid: return run([](V x) { return sigmoid(x); });
    case Unary::softplus: return run([](V x) { return softplus(x); });
    case Unary::power:
      // The exponents that are common in networks, with those of their derivatives.
      if (first == 1) return run([](V x) { return x; });
      if (first == 2) return run([](V x) { return x * x; });
      return first == 3 && run([](V x) { return x * x * x; });
    default: return false;
  }
}

// Within a run, an operand either moves on (step 1) or stays on one element (step 0).
template <class T, class Formula>
POLYAD_INLINE void map_run(Index count, const T* a, Index a_step, const T* b, Index b_step, T* out,
                           Formula formula) {
  const Vector<T> first_a = broadcast(*a);
  const Vector<T> first_b = broadcast(*b);
  for_each_vector<T>(count, [&](Index i, auto access) {
    access.store(out + i, formula(a_step != 0 ? access.load(a + i) : first_a,
                                  b_step != 0 ? access.load(b + i) : first_b));
  });
}

template <class T>
void map_binary(Binary function, const Walk& walk, const T* a, const T* b, T* out) {
  using V = Vector<T>;
  const Walk::Loop loop = walk.run();
  const Index count = walk.run_count() * loop.extent;
  const auto run = [&](auto formula) {
    parallel_for(divide_up(count, piece_size), [&](Index piece, int /*worker*/) {
      Index done = piece * piece_size;
      const Index end = smaller(done + piece_size, count);
      for (Index number = done / loop.extent; done < end; ++number) {
        const Walk::Offsets start = walk.start_of_run(number);
        const Index skipped = done - number * loop.extent;
        const Index length = smaller(loop.extent - skipped, end - done);
        map_run(length, a + start.first + skipped * loop.first_step, loop.first_step,
                b + start.second + skipped * loop.second_step, loop.second_step, out + done,
                formula);
        done += length;
      }
    });
  };
  switch (function) {
    case Binary::add: return run([](V x, V y) { return x + y; });
    case Binary::subtract: return run([](V x, V y) { return x - y; });
    case Binary::multiply: return run([](V x, V y) { return x * y; });
    case Binary::divide: return run([](V x, V y) { return x / y; });
    case Binary::maximum: return run([](V x, V y) { return maximum(x, y); });
    case Binary::minimum: return run([](V x, V y) { return minimum(x, y); });
    case Binary::gate: return run([](V x, V y) { return y != 0 ? x : V{}; });
    case Binary::equal: return run([](V x, V y) { return x == y ? broadcast(T{1}) : V{}; });
    case Binary::remainder: __builtin_unreachable();
  }
}

}  // namespace

void CpuBackend::map(DType dtype, const Unary& function, Index count, const void* in,
                     void* out) const {
  with_real_type(dtype, [&]<class T>(T) {
    const T* const from = static_cast<const T*>(in);
    T* const to = static_cast<T*>(out);
    if (map_unary(function, count, from, to)) return;
    constexpr Index piece = 2048;
    parallel_for(divide_up(count, piece), [&](Index task, int /*worker*/) {
      Backend::map(dtype, function, smaller(piece, count - task * piece), from + task * piece,
                   to + task * piece);
    });
  });
}

void CpuBackend::map(DType dtype, Binary function, const Walk& walk, const void* a, const void* b,
                     void* out) const {
  if (function == Binary::remainder) return Backend::map(dtype, function, walk, a, b, out);
  with_real_type(dtype, [&]<class T>(T) {
    map_binary(function, walk, static_cast<const T*>(a), static_cast<const T*>(b),
               static_cast<T*>(out));
  });
}

}  // namespace polyad::POLYAD_ISA
