// The C API's VAEs, apart from training them and encoding sets of pictures.
#include <algorithm>

#include "capi/vae_handle.hpp"
#include "core/pool.hpp"
#include "vae/state.hpp"

using namespace polyad;
using namespace polyad::capi;

namespace {

std::span<std::uint8_t> output(const polyad_vae& model, std::uint8_t* pixels, std::size_t count,
                               std::size_t capacity) {
  const std::span room = array(pixels, count, model.picture_bytes(), "pixels");
  require(room.size() <= capacity, count, count == 1 ? " picture needs " : " pictures need ",
          room.size(), " bytes, but the capacity is ", capacity);
  return room;
}

ModelFile file_of(const polyad_vae* model) {
  return to_model_file(given(model, "model")->vae.state());
}

// Each picture's combination. The values that `given` leaves open are inferred.
// given [count, attributes], or empty -> [count]
std::vector<Combination> complete_labels(const Vae& vae, const ImageSet& images,
                                         std::span<const std::int32_t> given) {
  Labels known{vae.attributes()};
  const std::size_t attributes = known.attributes.size();
  for (std::size_t at = 0; at < images.count() * attributes; ++at) {
    Attribute& attribute = known.attributes[at % attributes];
    const std::int32_t value = given.empty() ? any_value : given[at];
    require(value >= any_value && value < std::ssize(attribute.values), "`labels[", at, "]` is ",
            value, ", but the attribute '", attribute.name, "' has ", attribute.values.size(),
            " values");
    attribute.labels.push_back(value);
  }
  std::vector<Combination> labels = vae.label(images, known);
  // Vae::label always infers an attribute that was learned without labels, so the given values
  // are put back.
  for (std::size_t at = 0; at < given.size(); ++at) {
    if (given[at] != any_value) labels[at / attributes][at % attributes] = given[at];
  }
  return labels;
}

}  // namespace

polyad_status polyad_vae_load(const char* path, polyad_vae** model) {
  return create(__func__, model, [&] { return new polyad_vae(load_vae(model_file_at(path))); });
}

polyad_status polyad_vae_load_memory(const void* bytes, size_t size, polyad_vae** model) {
  return create(__func__, model,
                [&] { return new polyad_vae(load_vae(model_file_in(bytes, size))); });
}

polyad_status polyad_vae_save(const polyad_vae* model, const char* path) {
  return guarded(__func__, [&] { write_model_file(given(path, "path"), file_of(model)); });
}

polyad_status polyad_vae_save_memory(const polyad_vae* model, void* bytes, size_t capacity,
                                     size_t* size) {
  return guarded(__func__, [&] { save_in(file_of(model), bytes, capacity, size); });
}

void polyad_vae_free(polyad_vae* model) { delete model; }

polyad_status polyad_vae_get_info(const polyad_vae* model, polyad_vae_info* info) {
  return guarded(__func__, [&] {
    const Vae& vae = given(model, "model")->vae;
    const Shape shape = vae.picture_shape();
    write_struct({.height = static_cast<size_t>(shape[0]),
                  .width = static_cast<size_t>(shape[1]),
                  .channels = static_cast<size_t>(shape[2]),
                  .picture_bytes = model->picture_bytes(),
                  .attribute_count = model->attributes.size(),
                  .attributes = model->attributes.data(),
                  .latent = static_cast<size_t>(vae.options().latent),
                  .typical_pictures = static_cast<size_t>(vae.typical_pictures()),
                  .finished = vae.finished() ? 1 : 0},
                 info, "info");
  });
}

polyad_status polyad_vae_get_combinations(const polyad_vae* model, int64_t* pictures, double* trust,
                                          size_t capacity) {
  return guarded(__func__, [&] {
    const std::vector<CombinationReport> reports = given(model, "model")->vae.combinations();
    require(reports.size() <= capacity, "the model has ", reports.size(),
            " combinations, but the capacity is ", capacity);
    std::ranges::transform(reports, given(pictures, "pictures"), &CombinationReport::pictures);
    std::ranges::transform(reports, given(trust, "trust"), &CombinationReport::trust);
  });
}

polyad_status polyad_vae_parse_combination(const polyad_vae* model, const char* text,
                                           int32_t* combination, size_t capacity) {
  return guarded(__func__, [&] {
    const Combination values = given(model, "model")->vae.combination(given(text, "text"));
    require(values.size() <= capacity, "the model has ", values.size(),
            " attributes, but the capacity is ", capacity);
    std::ranges::copy(values, given(combination, "combination"));
  });
}

polyad_status polyad_vae_sample(const polyad_vae* model, const int32_t* combination, size_t count,
                                uint64_t seed, uint8_t* pixels, size_t capacity) {
  return guarded(__func__, [&] {
    PoolVector<std::int32_t> values(given(model, "model")->attributes.size(), any_value);
    if (combination != nullptr) std::copy_n(combination, values.size(), values.begin());
    Rng rng = vae_sampling_rng(seed);
    model->vae.sample(values, output(*model, pixels, count, capacity), rng);
  });
}

polyad_status polyad_vae_sample_each(const polyad_vae* model, const int32_t* combinations,
                                     size_t count, uint64_t seed, uint8_t* pixels, size_t capacity,
                                     polyad_progress progress, void* context) {
  return guarded(__func__, [&] {
    // As in `polyad vae fill`, which then draws the same pictures.
    constexpr std::int64_t longest_run = 256;
    const std::int64_t attributes = std::ssize(given(model, "model")->attributes);
    const std::span all = array(combinations, count, attributes, "combinations");
    const std::span out = output(*model, pixels, count, capacity);
    const auto combination = [&](std::int64_t row) {
      return all.subspan(row * attributes, attributes);
    };
    const ProgressCallback report = progress_of(progress, context);
    const auto total = static_cast<std::int64_t>(count);
    const std::size_t bytes = model->picture_bytes();
    Rng rng = vae_sampling_rng(seed);
    for (std::int64_t first = 0, last = 0; first < total; first = last) {
      while (last < std::min(total, first + longest_run) &&
             std::ranges::equal(combination(last), combination(first)))
        ++last;
      model->vae.sample(combination(first), out.subspan(first * bytes, (last - first) * bytes),
                        rng);
      if (report) report({"drawing", last, total});
    }
  });
}

polyad_status polyad_vae_transfer(const polyad_vae* model, const uint8_t* pictures, size_t count,
                                  const int32_t* labels, const int32_t* target, uint8_t* pixels,
                                  size_t capacity) {
  return guarded(__func__, [&] {
    const Vae& vae = given(model, "model")->vae;
    const std::size_t attributes = model->attributes.size();
    const std::span in = array(pictures, count, model->picture_bytes(), "pictures");
    const std::span out = output(*model, pixels, count, capacity);
    const std::span wanted = array(target, 1, attributes, "target");
    const Shape picture = vae.picture_shape();
    const ImageSet images({static_cast<std::int64_t>(count), picture[0], picture[1], picture[2]},
                          in, {});
    const std::span known = array(labels, labels == nullptr ? 0 : count, attributes, "labels");
    vae.transfer(images, complete_labels(vae, images, known), {wanted.begin(), wanted.end()}, out);
  });
}
