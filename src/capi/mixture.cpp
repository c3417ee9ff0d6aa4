// The C API's mixtures, apart from fitting them.
#include <algorithm>

#include "capi/mixture_handle.hpp"

using namespace polyad;
using namespace polyad::capi;

namespace {

const Mixture& with_columns(const polyad_mixture* model, std::size_t columns) {
  const Mixture& mixture = given(model, "model")->mixture;
  require(std::cmp_equal(columns, mixture.dimensions()), "the mixture has ", mixture.dimensions(),
          " columns, not ", columns);
  return mixture;
}

template <class T>
std::span<T> if_wanted(T* start, std::size_t count, std::size_t width, const char* name) {
  return array(start, start == nullptr ? 0 : count, width, name);
}

}  // namespace

polyad_status polyad_mixture_load(const char* path, polyad_mixture** model) {
  return create(__func__, model, [&] { return new polyad_mixture(model_file_at(path)); });
}

polyad_status polyad_mixture_load_memory(const void* bytes, size_t size, polyad_mixture** model) {
  return create(__func__, model, [&] { return new polyad_mixture(model_file_in(bytes, size)); });
}

polyad_status polyad_mixture_save(const polyad_mixture* model, const char* path) {
  return guarded(__func__,
                 [&] { write_model_file(given(path, "path"), given(model, "model")->file); });
}

polyad_status polyad_mixture_save_memory(const polyad_mixture* model, void* bytes, size_t capacity,
                                         size_t* size) {
  return guarded(__func__, [&] {
    const std::string file = serialize_model_file(given(model, "model")->file);
    *given(size, "size") = file.size();
    if (bytes == nullptr) return;
    require(file.size() <= capacity, "the model needs ", file.size(),
            " bytes, but the capacity is ", capacity);
    std::ranges::copy(file, static_cast<char*>(bytes));
  });
}

void polyad_mixture_free(polyad_mixture* model) { delete model; }

polyad_status polyad_mixture_get_info(const polyad_mixture* model, polyad_mixture_info* info) {
  return guarded(__func__, [&] {
    const Mixture& mixture = given(model, "model")->mixture;
    const auto values = [&](const char* name) {
      return model->file.tensor(name).values<double>().data();
    };
    write_struct({.components = static_cast<size_t>(mixture.components()),
                  .columns = static_cast<size_t>(mixture.dimensions()),
                  .covariance = static_cast<int>(mixture.covariance_type()) + 1,
                  .anomaly_threshold = mixture.anomaly_threshold(),
                  .weights = values("weights"),
                  .means = values("means"),
                  .covariances = values("covariances"),
                  .column_names = model->names.empty() ? nullptr : model->names.data(),
                  .anomaly_weight = mixture.anomaly_weight()},
                 info, "info");
  });
}

polyad_status polyad_mixture_score(const polyad_mixture* model, const double* rows, size_t count,
                                   size_t columns, const polyad_scores* scores) {
  return guarded(__func__, [&] {
    const Mixture& mixture = with_columns(model, columns);
    const std::span values = array(rows, count, columns, "rows");
    const polyad_scores out = read_struct(scores, "scores");
    mixture.score(values, if_wanted(out.log_densities, count, 1, "log_densities"),
                  if_wanted(out.probabilities, count, mixture.components(), "probabilities"),
                  if_wanted(out.clusters, count, 1, "clusters"),
                  if_wanted(out.anomalies, count, 1, "anomalies"));
  });
}

polyad_status polyad_mixture_sample(const polyad_mixture* model, size_t count, size_t columns,
                                    uint64_t seed, double* rows, int32_t* clusters) {
  return guarded(__func__, [&] {
    const Mixture& mixture = with_columns(model, columns);
    const std::span out = array(rows, count, columns, "rows");
    // In parts, so that the pool never holds a copy of the whole result.
    const std::size_t part = std::max<std::size_t>(1, 4096 / columns);
    Rng rng(seed);
    for (std::size_t first = 0; first < count; first += part) {
      const MixtureSample drawn =
          mixture.sample(static_cast<std::int64_t>(std::min(part, count - first)), rng);
      std::ranges::copy(drawn.rows.values<double>(), &out[first * columns]);
      if (clusters != nullptr) {
        std::ranges::copy(drawn.clusters.values<std::int32_t>(), clusters + first);
      }
    }
  });
}
