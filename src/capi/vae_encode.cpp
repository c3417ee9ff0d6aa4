// The C API's pass of a VAE over a set of pictures.
#include <algorithm>

#include "capi/vae_handle.hpp"

using namespace polyad;
using namespace polyad::capi;

namespace {

// A view of the pictures [first, first + count), with their labels.
polyad_pictures part_of(const polyad_pictures& set, std::int64_t first, std::int64_t count) {
  Shape shape = set.images.shape();
  const std::int64_t bytes = shape.size() / shape[0];
  shape[0] = count;
  polyad_pictures part{{shape, set.images.pixels().subspan(first * bytes, count * bytes), {}}};
  for (const auto& [name, values, labels] : set.labels.attributes) {
    const auto begin = labels.begin() + first;
    part.labels.attributes.push_back({name, values, {begin, begin + count}});
  }
  return part;
}

}  // namespace

polyad_status polyad_vae_encode(const polyad_vae* model, const polyad_pictures* set,
                                const polyad_encoding* encoding) {
  return guarded(__func__, [&] {
    constexpr std::int64_t pictures_per_report = 1024;
    const Vae& vae = given(model, "model")->vae;
    const std::int64_t total = given(set, "set")->images.count();
    polyad_encoding out = read_struct(encoding, "encoding");
    const std::span target =
        array(out.target, out.pixels == nullptr ? 0 : 1, model->attributes.size(), "target");
    const ProgressCallback report = progress_of(out.progress, out.context);
    for (std::int64_t first = 0; first < total; first += pictures_per_report) {
      const std::int64_t count = std::min(pictures_per_report, total - first);
      const polyad_pictures part = part_of(*set, first, count);
      const std::vector<Combination> labels = vae.label(part.images, part.labels);
      for (std::int64_t row = 0; out.labels != nullptr && row < count; ++row)
        out.labels = std::ranges::copy(labels[row], out.labels).out;
      if (out.codes != nullptr) {
        const Tensor codes = vae.embed(part.images, labels);
        out.codes = std::ranges::copy(codes.values<float>(), out.codes).out;
      }
      if (out.pixels != nullptr) {
        const std::size_t bytes = model->picture_bytes();
        vae.transfer(part.images, labels, {target.begin(), target.end()},
                     {out.pixels + first * bytes, count * bytes});
      }
      if (report) report({"encoding", first + count, total});
    }
  });
}
