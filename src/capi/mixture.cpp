// The C API's mixtures, apart from fitting them.
#include <algorithm>

#include "capi/mixture_handle.hpp"
#include "core/threads/parallel.hpp"
#include "mixture/rows/block.hpp"

using namespace polyad;
using namespace polyad::capi;

namespace {

const Mixture& with_columns(const polyad_mixture* model, std::size_t columns) {
  const Mixture& mixture = given(model, "model")->mixture;
  require(std::cmp_equal(columns, mixture.dimensions()), "the mixture has ", mixture.dimensions(),
          " columns, not ", columns);
  return mixture;
}

// Scores rows [count, columns], whose results begin at row `first` of the caller's arrays.
void score_from(const Mixture& mixture, std::span<const double> rows, std::size_t first,
                const polyad_scores& out) {
  const std::size_t count = rows.size() / mixture.dimensions();
  const auto part = [&]<class T>(T* start, std::size_t width = 1) {
    return start == nullptr ? std::span<T>() : array(start + first * width, count, width, "scores");
  };
  mixture.score_into(rows, {part(out.log_densities), part(out.probabilities, mixture.clusters()),
                            part(out.clusters), part(out.anomalies), part(out.components),
                            part(out.anomaly_scores), part(out.tail_probabilities)});
}

// Converts one block at a time, which is then scored while it is still in the cache.
void score_converted(const Mixture& mixture, const Array& rows, const polyad_scores& out) {
  using mixture::block_rows;
  const Index count = rows.shape[0], columns = rows.shape[1];
  const Elements cells{rows.data.view.data(), rows.type.size, rows.type};
  parallel_for((count + block_rows - 1) / block_rows, [&](Index index, int /*worker*/) {
    const Index first = index * block_rows, length = std::min(block_rows, count - first);
    PoolVector<double> block(length * columns);
    if (rows.fortran_order) {
      for (Index c = 0; c < columns; ++c) rows.column(c).copy(first, length, &block[c], columns);
    } else {
      cells.copy(first * columns, length * columns, block.data());
    }
    score_from(mixture, block, first, out);
  });
}

// Replaces the rows by fill(part, its offset), so that the pool never holds a copy of them all.
template <class Fill>
void replace_in_parts(std::span<double> rows, std::size_t columns, const Fill& fill) {
  const std::size_t step = std::max<std::size_t>(1, 65536 / columns) * columns;
  const auto width = static_cast<std::int64_t>(columns);
  for (std::size_t offset = 0; offset < rows.size(); offset += step) {
    const std::span<const double> part = rows.subspan(offset, std::min(step, rows.size() - offset));
    const Tensor filled = fill(tensor({std::ssize(part) / width, width}, part), offset);
    std::ranges::copy(filled.values<double>(), &rows[offset]);
  }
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
  return guarded(__func__, [&] { save_in(given(model, "model")->file, bytes, capacity, size); });
}

void polyad_mixture_free(polyad_mixture* model) { delete model; }

polyad_status polyad_mixture_get_info(const polyad_mixture* model, polyad_mixture_info* info) {
  return guarded(__func__, [&] {
    const Mixture& mixture = given(model, "model")->mixture;
    const auto values = [&](const char* name) {
      return model->file.tensor(name).values<double>().data();
    };
    const Tensor& loadings = model->family.loadings;
    write_struct({.components = static_cast<size_t>(mixture.components()),
                  .columns = static_cast<size_t>(mixture.dimensions()),
                  .covariance = static_cast<int>(mixture.covariance_type()) + 1,
                  .anomaly_threshold = mixture.anomaly_threshold(),
                  .weights = values("weights"),
                  .means = values("means"),
                  .covariances = values("covariances"),
                  .column_names = model->names.empty() ? nullptr : model->names.data(),
                  .anomaly_weight = mixture.anomaly_weight(),
                  .anomaly_share = mixture.anomaly_share(),
                  .clusters = static_cast<size_t>(mixture.clusters()),
                  .component_clusters = model->family.clusters.data(),
                  .degrees_of_freedom = model->family.degrees_of_freedom,
                  .rank = loadings.defined() ? static_cast<size_t>(loadings.shape()[1]) : 0,
                  .loadings = loadings.defined() ? loadings.values<double>().data() : nullptr,
                  .transforms = model->transforms.empty() ? nullptr : model->transforms.data(),
                  .free_parameters = static_cast<size_t>(mixture.free_parameters())},
                 info, "info");
  });
}

polyad_status polyad_mixture_score(const polyad_mixture* model, const double* rows, size_t count,
                                   size_t columns, const polyad_scores* scores) {
  return guarded(__func__, [&] {
    const Mixture& mixture = with_columns(model, columns);
    score_from(mixture, array(rows, count, columns, "rows"), 0, read_struct(scores, "scores"));
  });
}

polyad_status polyad_mixture_score_array(const polyad_mixture* model, const polyad_array* rows,
                                         const polyad_scores* scores) {
  return guarded(__func__, [&] {
    const Array values = read_rows(rows);
    const Mixture& mixture = with_columns(model, values.shape[1]);
    score_converted(mixture, values, read_struct(scores, "scores"));
  });
}

polyad_status polyad_mixture_explain(const polyad_mixture* model, const double* row, size_t columns,
                                     size_t* strange, size_t capacity, size_t* found) {
  return guarded(__func__, [&] {
    const Mixture& mixture = with_columns(model, columns);
    const std::span out = array(strange, std::min(capacity, columns), 1, "strange");
    const std::vector<std::int64_t> culprits =
        mixture.explain(array(row, 1, columns, "row"), std::ssize(out));
    *given(found, "found") = culprits.size();
    std::ranges::copy(culprits, out.begin());
  });
}

polyad_status polyad_mixture_impute(const polyad_mixture* model, double* rows, size_t count,
                                    size_t columns, double* deviations) {
  return guarded(__func__, [&] {
    const Mixture& mixture = with_columns(model, columns);
    const std::span spreads =
        array(deviations, deviations == nullptr ? 0 : count, columns, "deviations");
    replace_in_parts(array(rows, count, columns, "rows"), columns,
                     [&](const Tensor& part, std::size_t offset) {
                       const MixtureImputation filled = mixture.impute(part);
                       if (!spreads.empty())
                         std::ranges::copy(filled.deviations.values<double>(), &spreads[offset]);
                       return filled.rows;
                     });
  });
}

polyad_status polyad_mixture_draw_missing(const polyad_mixture* model, double* rows, size_t count,
                                          size_t columns, uint64_t seed) {
  return guarded(__func__, [&] {
    const Mixture& mixture = with_columns(model, columns);
    Rng rng(seed);
    replace_in_parts(array(rows, count, columns, "rows"), columns,
                     [&](const Tensor& part, std::size_t /*offset*/) {
                       return mixture.draw_missing(part, rng);
                     });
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
      check_stop_flag();
      const MixtureSample drawn =
          mixture.sample(static_cast<std::int64_t>(std::min(part, count - first)), rng);
      std::ranges::copy(drawn.rows.values<double>(), &out[first * columns]);
      if (clusters != nullptr) {
        std::ranges::copy(drawn.clusters.values<std::int32_t>(), clusters + first);
      }
    }
  });
}
