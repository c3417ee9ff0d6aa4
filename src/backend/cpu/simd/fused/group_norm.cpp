// Group norm. Each direction sums every channel over stretches of pixels, pools those sums within
// the groups, and applies the result. normalization.cpp has the gradient's formula.
#include "backend/cpu/simd/fused/group_norm.hpp"

#include "backend/cpu/simd/cpu_backend.hpp"
#include "backend/cpu/simd/passes.hpp"

namespace polyad::POLYAD_ISA {
namespace {

using V = Vector<float>;

// Some neighbouring pixels of one sample. As in channel_pass, they are walked as one flat run, in
// which the channels repeat with a period. Its scratch memory has a few lines of that length.
class Stretch {
 public:
  Index number, sample, start, pixels;

  Stretch(const SampleNorm& norm, Index stretch, Index period, float* lines)
      : number(stretch),
        sample(stretch / per_sample(norm)),
        start((sample * norm.pixels + stretch % per_sample(norm) * length(norm)) * norm.channels),
        pixels(pixels_in(norm, stretch % per_sample(norm))),
        channels_(norm.channels),
        size_(norm.channels / norm.groups),
        period_(period),
        lines_(lines) {}

  static Index length(const SampleNorm& norm) { return larger(piece_size / norm.channels, 16); }
  static Index per_sample(const SampleNorm& norm) { return divide_up(norm.pixels, length(norm)); }
  static Index pixels_in(const SampleNorm& norm, Index part) {
    return smaller(length(norm), norm.pixels - part * length(norm));
  }

  // Fills a line with value_of(channel, its group).
  template <class ValueOf>
  const float* constants(int number_of_line, const ValueOf& value_of) const {
    float* const values = line(number_of_line);
    for (Index group = 0, c = 0; c < channels_; ++group) {
      for (const Index end = c + size_; c < end; ++c) values[c] = value_of(c, group);
    }
    for (Index i = channels_; i < period_; i += channels_) copy_run(values, channels_, values + i);
    return values;
  }

  // Calls body(offset, offset within a line, access).
  template <class Body>
  POLYAD_INLINE void for_each(const Body& body) const {
    for_each_periodic<float>(pixels * channels_, period_, [&](Index i, Index in_line, auto access) {
      body(start + i, in_line, access);
    });
  }

  // totals [channels] = the sums of term(offset, offset within a line, access). It uses line 0.
  template <class Term>
  void sum(float* totals, const Term term) const {
    float* const sums = line(0);
    zero_run(sums, round_up(period_, lanes<float>));
    for_each([&](Index i, Index in_line, auto access) {
      store(sums + in_line, load(sums + in_line) + access.mask(term(i, in_line, access)));
    });
    copy_run(sums, channels_, totals);
    for (Index i = channels_; i < period_; i += channels_) add_run(sums + i, channels_, totals);
  }

 private:
  float* line(int index) const { return lines_ + index * round_up(period_, lanes<float>); }

  Index channels_, size_, period_;
  float* lines_;
};

template <class Body>
void for_each_stretch(const SampleNorm& norm, const Body& body) {
  constexpr Index lines = 4;
  const Index pixels = smaller(Stretch::length(norm), norm.pixels),
              count = norm.samples * Stretch::per_sample(norm);
  const Index period = pixels >= 64 ? channel_period<float>(norm.channels) : norm.channels;
  const Index together = larger(piece_size / (pixels * norm.channels), 1),
              tasks = divide_up(count, together);
  const Index size = lines * round_up(period, lanes<float>);
  const Scratch<float> scratch(size, worker_count(tasks));
  parallel_for(tasks, [&](Index task, int worker) {
    zero_run(scratch.of(worker), size);
    for (Index i = task * together; i < smaller((task + 1) * together, count); ++i)
      body(Stretch(norm, i, period, scratch.of(worker)));
  });
}

// Calls body(sample, group among those of all samples, its first channel, the end of its channels).
template <class Body>
void for_each_group_of_channels(const SampleNorm& norm, const Body& body) {
  const Index size = norm.channels / norm.groups;
  for_each_piece(norm.samples, 8 * Stretch::per_sample(norm) * norm.channels,
                 [&](Index first, Index samples) {
                   for (Index sample = first; sample < first + samples; ++sample) {
                     for (Index group = 0; group < norm.groups; ++group)
                       body(sample, sample * norm.groups + group, group * size, (group + 1) * size);
                   }
                 });
}

}  // namespace

void normalize_groups(const SampleNorm& norm, const float* x, const float* scale,
                      const float* shift, float* moments, float* y) {
  const Index channels = norm.channels, parts = Stretch::per_sample(norm),
              length = Stretch::length(norm);
  // Each stretch's means, and its sums of squares about them.
  const Scratch<float> partial(norm.samples * parts * 2 * channels);
  for_each_stretch(norm, [&](const Stretch& stretch) {
    float* const means = partial.get() + stretch.number * 2 * channels;
    stretch.sum(means, [=](Index i, Index /*in_line*/, auto access) { return access.load(x + i); });
    const float share = 1 / static_cast<float>(stretch.pixels);
    const float* const centre =
        stretch.constants(1, [&](Index c, Index /*group*/) { return means[c] *= share; });
    stretch.sum(means + channels, [=](Index i, Index in_line, auto access) {
      const V centred = access.load(x + i) - load(centre + in_line);
      return centred * centred;
    });
  });
  for_each_group_of_channels(norm, [&](Index sample, Index group, Index first, Index last) {
    const float* means = partial.get() + sample * parts * 2 * channels;
    const double origin = means[first], count = static_cast<double>(norm.pixels * (last - first));
    double total = 0, squares = 0;
    for (Index done = 0; done < norm.pixels; done += length, means += 2 * channels) {
      const auto pixels = static_cast<double>(smaller(length, norm.pixels - done));
      for (Index c = first; c < last; ++c) {
        total += pixels * (means[c] - origin);
        squares += means[channels + c] + pixels * (means[c] - origin) * (means[c] - origin);
      }
    }
    moments[2 * group] = static_cast<float>(origin + total / count);
    moments[2 * group + 1] = inverse_deviation(norm, (squares - total * total / count) / count);
  });
  for_each_stretch(norm, [&](const Stretch& stretch) {
    const float* const own = moments + 2 * stretch.sample * norm.groups;
    const float* const mean =
        stretch.constants(0, [&](Index /*c*/, Index group) { return own[2 * group]; });
    const float* const gain =
        stretch.constants(1, [&](Index c, Index group) { return own[2 * group + 1] * scale[c]; });
    const float* const added =
        stretch.constants(2, [&](Index c, Index /*group*/) { return shift[c]; });
    stretch.for_each([=](Index i, Index in_line, auto access) {
      access.store(y + i, (access.load(x + i) - load(mean + in_line)) * load(gain + in_line) +
                              load(added + in_line));
    });
  });
}

void groups_gradient(const SampleNorm& norm, const float* x, const float* scale,
                     const float* moments, const float* dy, float* dx, float* totals) {
  const Index channels = norm.channels, parts = Stretch::per_sample(norm);
  // Each stretch's sums of dy z and of dy. For each group, mean(g) over the deviation, and mean(g
  // z) over its square.
  const Scratch<float> partial(norm.samples * parts * 2 * channels),
      pooled(2 * norm.samples * norm.groups);
  for_each_stretch(norm, [&](const Stretch& stretch) {
    const float* const own = moments + 2 * stretch.sample * norm.groups;
    const float* const mean =
        stretch.constants(1, [&](Index /*c*/, Index group) { return own[2 * group]; });
    const float* const inverse =
        stretch.constants(2, [&](Index /*c*/, Index group) { return own[2 * group + 1]; });
    float* const sums = partial.get() + stretch.number * 2 * channels;
    stretch.sum(sums, [=](Index i, Index in_line, auto access) {
      return access.load(dy + i) *
             ((access.load(x + i) - load(mean + in_line)) * load(inverse + in_line));
    });
    stretch.sum(sums + channels,
                [=](Index i, Index /*in_line*/, auto access) { return access.load(dy + i); });
  });
  CpuBackend().reduce(DType::f32, Reducer::sum, {1, norm.samples * parts, 2 * channels},
                      partial.get(), totals);
  for_each_group_of_channels(norm, [&](Index sample, Index group, Index first, Index last) {
    double g = 0, gz = 0;
    for (Index part = sample * parts; part < (sample + 1) * parts; ++part) {
      const float* const sums = partial.get() + part * 2 * channels;
      for (Index c = first; c < last; ++c) {
        gz += scale[c] * sums[c];
        g += scale[c] * sums[channels + c];
      }
    }
    const double factor =
        moments[2 * group + 1] / static_cast<double>(norm.pixels * (last - first));
    pooled.get()[2 * group] = static_cast<float>(factor * g);
    pooled.get()[2 * group + 1] = static_cast<float>(factor * gz * moments[2 * group + 1]);
  });
  for_each_stretch(norm, [&](const Stretch& stretch) {
    const Index first = 2 * stretch.sample * norm.groups;
    const float *const own = moments + first, *const terms = pooled.get() + first;
    const float* const mean =
        stretch.constants(0, [&](Index /*c*/, Index group) { return own[2 * group]; });
    const float* const gain =
        stretch.constants(1, [&](Index c, Index group) { return own[2 * group + 1] * scale[c]; });
    const float* const through_mean =
        stretch.constants(2, [&](Index /*c*/, Index group) { return terms[2 * group]; });
    const float* const through_variance =
        stretch.constants(3, [&](Index /*c*/, Index group) { return terms[2 * group + 1]; });
    stretch.for_each([=](Index i, Index in_line, auto access) {
      const V centred = access.load(x + i) - load(mean + in_line);
      access.store(dx + i, access.load(dy + i) * load(gain + in_line) -
                               load(through_mean + in_line) -
                               centred * load(through_variance + in_line));
    });
  });
}

}  // namespace polyad::POLYAD_ISA
