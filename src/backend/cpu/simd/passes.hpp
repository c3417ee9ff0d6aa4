// Passes over whole arrays, in vectors and on all threads. The pieces have a fixed size, and their
// sums are added in order, so no result depends on the number of threads.
#pragma once

#include "backend/cpu/simd/math.hpp"
#include "core/pool.hpp"
#include "core/threads/parallel.hpp"

namespace polyad::POLYAD_ISA {

/// Enough elements to outweigh handing a task to another thread.
inline constexpr Index piece_size = 16384;

/// Uninitialised pooled memory, with a separate stretch for each of `owners` workers or tasks.
template <class T>
class Scratch {
 public:
  explicit Scratch(Index size, Index owners = 1)
      : stride_(round_up(size, 64 / sizeof(T))),
        buffer_(static_cast<std::size_t>(stride_ * owners) * sizeof(T)) {}
  T* of(Index owner) const { return buffer_.as<T>() + owner * stride_; }
  T* get() const { return of(0); }

 private:
  Index stride_;
  Buffer buffer_;
};

/// A step for rows of `count` floats. An odd number of cache lines spreads them over all its sets.
POLYAD_INLINE constexpr Index padded_step(Index count) { return (divide_up(count, 16) | 1) * 16; }

template <class T>
POLYAD_INLINE void zero_run(T* values, Index count) {
  std::memset(values, 0, static_cast<std::size_t>(count) * sizeof(T));
}

/// Calls body(first, count) on all threads, for pieces of [0, items) where each item has this many
/// elements.
template <class Body>
void for_each_piece(Index items, Index item_size, const Body& body) {
  const Index piece = larger(piece_size / larger(item_size, 1), 1);
  parallel_for(divide_up(items, piece), [&](Index task, int /*worker*/) {
    body(task * piece, smaller(piece, items - task * piece));
  });
}

/// Calls body(offset, access) to cover [0, count), as for_each_vector does.
template <class T, class Body>
void flat_pass(Index count, const Body& body) {
  parallel_for(divide_up(count, piece_size), [&](Index piece, int /*worker*/) {
    // Stores cannot alias a local copy, so what the body captured stays in registers.
    const Body local = body;
    const Index start = piece * piece_size;
    for_each_vector<T>(smaller(piece_size, count - start),
                       [&](Index i, auto access) { local(start + i, access); });
  });
}

/// The sum of term(offset, access) over [0, length), on the calling thread.
template <class Term>
POLYAD_INLINE float row_sum(Index length, const Term& term) {
  constexpr Index stretch = 1024;  // Short enough for a sum in f32 to lose little.
  double total = 0;
  for (Index start = 0; start < length; start += stretch) {
    Vector<float> part{};
    for_each_vector<float>(smaller(stretch, length - start), [&](Index i, auto access) {
      part += access.mask(term(start + i, access));
    });
    total += folded_sum(part);
  }
  return static_cast<float>(total);
}

/// A [rows, channels] array is walked as one flat run, so that three channels fill vectors as well
/// as 64 do. The channels line up with the lanes again after each period of elements.
template <class T>
constexpr Index channel_period(Index channels) {
  // Even where one vector would do, several are used, so that sums do not wait on each other.
  Index period = larger(channels, 1);
  while (period % lanes<T> != 0 || period < 8 * lanes<T>) period *= 2;
  return period;
}

/// One constant per channel, repeated to fill a period.
template <class T>
class Repeated {
 public:
  template <class ValueOf>
  Repeated(Index channels, const ValueOf& value_of) : values_(channel_period<T>(channels)) {
    const Index period = channel_period<T>(channels);
    for (Index i = 0; i < channels; ++i) get()[i] = static_cast<T>(value_of(i));
    for (Index i = channels; channels > 0 && i < period; ++i) get()[i] = get()[i - channels];
  }
  /// Null stands for zeros.
  Repeated(Index channels, const T* values)
      : Repeated(channels, [values](Index i) { return values != nullptr ? values[i] : T{0}; }) {}

  T* get() const { return values_.get(); }

 private:
  Scratch<T> values_;
};

/// Calls body(offset, offset within the period, access) to cover `count` elements from a row's
/// start.
template <class T, class Body>
POLYAD_INLINE void for_each_periodic(Index count, Index period, const Body& body) {
  for (Index start = 0; start < count; start += period) {
    for_each_vector<T>(smaller(period, count - start), [&](Index in_period, auto access) {
      body(start + in_period, in_period, access);
    });
  }
}

/// Calls body(offset, in_period, access, sums) for each vector of a [rows, channels] array.
/// `in_period` is the offset at which a Repeated holds the constants for that vector's channels.
/// The body sets sums[0 .. Count), and totals [Count, channels] receives their sums over the rows.
template <class T, int Count = 0, class Body>
void channel_pass(const Channels& layout, const Body& body, double* totals = nullptr) {
  const Index size = layout.rows * layout.channels;
  const Index period = channel_period<T>(layout.channels);
  const Index piece = larger(round_up(piece_size, period), 16 * period);
  const Index pieces = divide_up(size, piece);
  const Scratch<T> partial(Count * period, pieces);
  parallel_for(pieces, [&, period](Index task, int /*worker*/) {
    const Body local = body;
    const Index start = task * piece;
    T* const own = partial.of(task);
    const Index stride = period;
    zero_run(own, Count * stride);
    for_each_periodic<T>(smaller(piece, size - start), stride,
                         [&](Index i, Index in_period, auto access) {
                           Vector<T> sums[Count + 1] = {};
                           local(start + i, in_period, access, sums);
                           POLYAD_UNROLL for (int s = 0; s < Count; ++s) {
                             store(own + s * stride + in_period,
                                   load(own + s * stride + in_period) + access.mask(sums[s]));
                           }
                         });
  });
  for (int s = 0; s < Count; ++s) {
    double* const total = totals + s * layout.channels;
    zero_run(total, layout.channels);
    for (Index task = 0; task < pieces; ++task) {
      for (Index start = s * period; start < (s + 1) * period; start += layout.channels) {
        for (Index c = 0; c < layout.channels; ++c) total[c] += partial.of(task)[start + c];
      }
    }
  }
}

/// Adds up `terms` arrays of `size` elements, on several threads and yet in a fixed order. The
/// terms are cut into a few consecutive parts, each part is summed by one thread, and then the
/// parts' sums are added.
template <class T>
class PartialSums {
 public:
  /// `terms_are_parallel` says that computing one term can use all threads. If so, and there are
  /// more threads than parts, the parts run one after another instead.
  PartialSums(Index size, Index terms, bool terms_are_parallel)
      : size_(size),
        terms_(terms),
        parts_(part_count(size, terms)),
        workers_(terms_are_parallel && worker_count(parts_ + 1) > parts_ ? 1
                                                                         : worker_count(parts_)),
        others_(size, larger(parts_ - 1, 0)) {}

  int workers() const { return workers_; }

  /// add_term(term, sum, accumulate, worker) writes a term to `sum`, or adds it if `accumulate`.
  template <class AddTerm>
  void compute(T* total, const AddTerm& add_term) const {
    const auto add_part = [&](Index part, int worker) {
      const Index first = part * terms_ / parts_;
      T* const sum = part == 0 ? total : others_.of(part - 1);
      for (Index term = first; term < (part + 1) * terms_ / parts_; ++term)
        add_term(term, sum, term > first, worker);
    };
    if (workers() > 1) {
      parallel_for(parts_, add_part);
    } else {
      for (Index part = 0; part < parts_; ++part) add_part(part, 0);
    }
    if (parts_ == 0) zero_run(total, size_);
    if (parts_ <= 1) return;
    flat_pass<T>(size_, [this, total](Index i, auto access) {
      Vector<T> sum = access.load(total + i);
      for (Index part = 1; part < parts_; ++part) sum += access.load(others_.of(part - 1) + i);
      access.store(total + i, sum);
    });
  }

 private:
  // Each part costs memory and a pass, so a large sum gets many only if it has many more terms.
  static Index part_count(Index size, Index terms) {
    const Index least = size > 64 * piece_size ? 2 : size > piece_size ? 8 : 16;
    return larger(smaller(terms, least), smaller(terms / 16, 256));
  }

  Index size_, terms_, parts_;
  int workers_;
  Scratch<T> others_;
};

/// An Epilogue made ready to apply to any run of whole rows, on the calling thread.
template <class T>
class VectorEpilogue {
 public:
  VectorEpilogue(const Epilogue& epilogue, Index channels)
      : bias_(channels, static_cast<const T*>(epilogue.bias)),
        period_(channel_period<T>(channels)),
        slope_(static_cast<T>(epilogue.negative_slope)),
        is_identity_(epilogue.bias == nullptr && epilogue.negative_slope == 1) {}

  const T* bias() const { return bias_.get(); }
  T slope() const { return slope_; }

  /// `from` and `to` may be the same.
  void apply(const T* from, Index count, T* to) const {
    if (is_identity_ && from == to) return;
    const T* const added = bias();
    const T negative_slope = slope_;
    for_each_periodic<T>(count, period_, [=](Index i, Index in_period, auto access) {
      access.store(to + i,
                   rectify(access.load(from + i) + load(added + in_period), negative_slope));
    });
  }

 private:
  Repeated<T> bias_;
  Index period_;
  T slope_;
  bool is_identity_;
};

}  // namespace polyad::POLYAD_ISA
