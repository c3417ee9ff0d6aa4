// Vectors as wide as the instruction set that this file is being compiled for.
//
// They are the compiler's own vector types, so +, *, comparisons and ?: work lane by lane, and
// a * b + c becomes one fused instruction where there is one. Everything in this folder lives in
// polyad::POLYAD_ISA, and avoids templates from elsewhere that might not be inlined: the linker
// keeps a single copy of those, and an AVX copy would crash older CPUs.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include "backend/descriptors.hpp"

#if defined(__AVX2__) && !defined(POLYAD_VECTOR_BYTES)
#define POLYAD_MASKED_ACCESS
#include <immintrin.h>
#endif

#define POLYAD_INLINE [[gnu::always_inline]] inline
#define POLYAD_UNROLL _Pragma("GCC unroll 16")

namespace polyad::POLYAD_ISA {

// Setting the width by hand lets a narrower CPU test the wider kernels' logic.
#if defined(POLYAD_VECTOR_BYTES)
inline constexpr Index vector_bytes = POLYAD_VECTOR_BYTES;
#elif defined(__AVX512F__)
inline constexpr Index vector_bytes = 64;
#elif defined(__AVX2__)
inline constexpr Index vector_bytes = 32;
#else
inline constexpr Index vector_bytes = 16;
#endif

#if defined(__aarch64__)
inline constexpr int vector_registers = 32;
#else
inline constexpr int vector_registers = vector_bytes == 64 ? 32 : 16;
#endif

template <class T, Index Bytes>
struct VectorOf {
  using Type [[gnu::vector_size(Bytes)]] = T;
};
template <class T, Index Bytes = vector_bytes>
using Vector = typename VectorOf<T, Bytes>::Type;

template <class T>
inline constexpr Index lanes = vector_bytes / Index{sizeof(T)};

/// The element type of a vector, and the integer vector of the same layout.
template <class V>
using Lane = std::remove_cvref_t<decltype(V{}[0])>;
template <class T>
using IntegerFor = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;
template <class T>
using Bits = Vector<IntegerFor<T>>;

POLYAD_INLINE constexpr Index smaller(Index a, Index b) { return a < b ? a : b; }
POLYAD_INLINE constexpr Index larger(Index a, Index b) { return a > b ? a : b; }
POLYAD_INLINE constexpr Index divide_up(Index count, Index unit) {
  return (count + unit - 1) / unit;
}
POLYAD_INLINE constexpr Index round_up(Index count, Index unit) {
  return divide_up(count, unit) * unit;
}

template <class T>
POLYAD_INLINE Vector<T> broadcast(T value) {
  return value - Vector<T>{};  // Unlike adding zero, this changes no value, so it costs nothing.
}

/// A vector in memory, which need not be aligned.
template <class T, Index Bytes>
struct [[gnu::packed]] Unaligned {
  Vector<T, Bytes> value;
};

template <Index Bytes = vector_bytes, class T>
POLYAD_INLINE Vector<T, Bytes> load(const T* from) {
  return reinterpret_cast<const Unaligned<T, Bytes>*>(from)->value;
}

template <class T, class V>
POLYAD_INLINE void store(T* to, V value) {
  reinterpret_cast<Unaligned<T, sizeof(V)>*>(to)->value = value;
}

/// The total of the lanes, in f64.
template <class V>
POLYAD_INLINE double lane_sum(V value) {
  double total = 0;
  for (Index lane = 0; lane < lanes<Lane<V>>; ++lane) total += value[lane];
  return total;
}

template <class V, class Combine, std::size_t... Lanes>
POLYAD_INLINE auto combine_halves(V value, const Combine& combine,
                                  std::index_sequence<Lanes...> /*half*/) {
  return combine(__builtin_shufflevector(value, value, Lanes...),
                 __builtin_shufflevector(value, value, (Lanes + sizeof...(Lanes))...));
}

/// Combines the lanes by halving the vector, which is quicker than taking one after another.
template <class V, class Combine>
POLYAD_INLINE Lane<V> fold(V value, const Combine& combine) {
  constexpr std::size_t half = sizeof(V) / sizeof(Lane<V>) / 2;
  if constexpr (half == 1) {
    return combine(value[0], value[1]);
  } else {
    return fold(combine_halves(value, combine, std::make_index_sequence<half>{}), combine);
  }
}

template <class V>
POLYAD_INLINE Lane<V> folded_sum(V value) {
  return fold(value, [](auto a, auto b) { return a + b; });
}

/// 0, 1, 2 and so on.
template <class T>
POLYAD_INLINE Vector<T> lane_numbers() {
  Vector<T> numbers{};
  POLYAD_UNROLL for (int lane = 0; lane < lanes<T>; ++lane) numbers[lane] = static_cast<T>(lane);
  return numbers;
}

/// Loads and stores whole vectors.
struct Whole {
  template <class T>
  POLYAD_INLINE Vector<T> load(const T* from) const {
    return POLYAD_ISA::load(from);
  }
  template <class T>
  POLYAD_INLINE void store(T* to, Vector<T> value) const {
    POLYAD_ISA::store(to, value);
  }
  template <class V>
  POLYAD_INLINE V mask(V value, V /*rest*/ = V{}) const {
    return value;
  }
};

/// Loads and stores only the first `count` lanes. The others load as zero, and mask() replaces
/// them.
struct Part {
  Index count;

  template <class T>
  POLYAD_INLINE Bits<T> used() const {
    return lane_numbers<IntegerFor<T>>() < static_cast<IntegerFor<T>>(count);
  }
  template <class V>
  POLYAD_INLINE V mask(V value, V rest = V{}) const {
    return used<Lane<V>>() ? value : rest;
  }

#if defined(POLYAD_MASKED_ACCESS) && defined(__AVX512F__)
  POLYAD_INLINE __mmask16 bits() const { return static_cast<__mmask16>((1U << count) - 1); }
  POLYAD_INLINE Vector<float> load(const float* from) const {
    return _mm512_maskz_loadu_ps(bits(), from);
  }
  POLYAD_INLINE Vector<double> load(const double* from) const {
    return _mm512_maskz_loadu_pd(static_cast<__mmask8>(bits()), from);
  }
  POLYAD_INLINE void store(float* to, Vector<float> value) const {
    _mm512_mask_storeu_ps(to, bits(), value);
  }
  POLYAD_INLINE void store(double* to, Vector<double> value) const {
    _mm512_mask_storeu_pd(to, static_cast<__mmask8>(bits()), value);
  }
#elif defined(POLYAD_MASKED_ACCESS)
  template <class T>
  POLYAD_INLINE __m256i bits() const {
    return __builtin_bit_cast(__m256i, used<T>());
  }
  POLYAD_INLINE Vector<float> load(const float* from) const {
    return _mm256_maskload_ps(from, bits<float>());
  }
  POLYAD_INLINE Vector<double> load(const double* from) const {
    return _mm256_maskload_pd(from, bits<double>());
  }
  POLYAD_INLINE void store(float* to, Vector<float> value) const {
    _mm256_maskstore_ps(to, bits<float>(), value);
  }
  POLYAD_INLINE void store(double* to, Vector<double> value) const {
    _mm256_maskstore_pd(to, bits<double>(), value);
  }
#else
  template <class T>
  [[gnu::noinline]] Vector<T> load(const T* from) const {
    Vector<T> value{};
    std::memcpy(&value, from, static_cast<std::size_t>(count) * sizeof(T));
    return value;
  }
  template <class T>
  [[gnu::noinline]] void store(T* to, Vector<T> value) const {
    std::memcpy(to, &value, static_cast<std::size_t>(count) * sizeof(T));
  }
#endif
};

/// Covers [0, count) with calls body(offset, access), where access is Whole, or Part at the end.
template <class T, class Body>
POLYAD_INLINE void for_each_vector(Index count, const Body& body) {
  Index offset = 0;
  for (; offset + lanes<T> <= count; offset += lanes<T>) body(offset, Whole{});
  if (offset < count) body(offset, Part{count - offset});
}

/// Stores combine(from, to) over a run that is often short, in ever narrower vectors.
template <Index Bytes = vector_bytes, class T, class Combine>
POLYAD_INLINE void combine_run(const T* from, Index count, T* to, const Combine& combine) {
  constexpr Index width = Bytes / Index{sizeof(T)};
  if constexpr (width == 1) {
    if (count > 0) *to = combine(*from, *to);
  } else {
    for (; count >= width; count -= width, from += width, to += width) {
      store(to, combine(load<Bytes>(from), load<Bytes>(to)));
    }
    if (count > 0) combine_run<Bytes / 2>(from, count, to, combine);
  }
}

template <class T>
POLYAD_INLINE void copy_run(const T* from, Index count, T* to) {
  combine_run(from, count, to, [](auto source, auto /*target*/) { return source; });
}

template <class T>
POLYAD_INLINE void add_run(const T* from, Index count, T* to) {
  combine_run(from, count, to, [](auto source, auto target) { return source + target; });
}

}  // namespace polyad::POLYAD_ISA
