// The C API's fitter. A file of its own keeps it out of static programs that only score.
#include <algorithm>
#include <memory>

#include "capi/mixture_handle.hpp"
#include "core/pool.hpp"
#include "io/tables/table_data.hpp"
#include "mixture/mixture_file.hpp"

using namespace polyad;
using namespace polyad::capi;

namespace {

static_assert(static_cast<int>(FitMethod::automatic) == POLYAD_METHOD_AUTO &&
              static_cast<int>(FitMethod::moments) == POLYAD_METHOD_MOMENTS &&
              static_cast<int>(FitMethod::em) == POLYAD_METHOD_EM);

// In the C struct 0 asks for the default, so POLYAD_NONE stands for an actual 0.
double amount(double asked) { return asked == POLYAD_NONE ? 0 : asked; }

FitOptions translate(const polyad_fit_options& asked, std::size_t count) {
  require(asked.covariance >= 0 && asked.covariance <= POLYAD_COVARIANCE_FACTOR, "`covariance` is ",
          asked.covariance, ", not a POLYAD_COVARIANCE_ constant");
  require(asked.method >= 0 && asked.method <= POLYAD_METHOD_EM, "`method` is ", asked.method,
          ", not a POLYAD_METHOD_ constant");
  FitOptions options{.components = as_count(asked.components, "components"),
                     .most_components = as_count(asked.most_components, "most_components"),
                     .method = static_cast<FitMethod>(asked.method),
                     .seed = asked.seed,
                     .rank = as_count(asked.rank, "rank"),
                     .time_limit = asked.time_limit,
                     .least_variance = asked.least_variance};
  if (asked.covariance != 0) options.covariances = {static_cast<Covariance>(asked.covariance - 1)};
  if (asked.restarts != 0) options.restarts = asked.restarts;
  if (asked.iterations != 0) options.iterations = asked.iterations;
  if (asked.tolerance != 0) options.tolerance = amount(asked.tolerance);
  if (asked.regularization != 0) options.regularization = amount(asked.regularization);
  if (asked.anomaly_share != 0) options.anomaly_share = amount(asked.anomaly_share);
  if (asked.row_weights != nullptr) {
    const std::span weights(asked.row_weights, count);
    options.row_weights = tensor({std::ssize(weights)}, weights);
  }
  if (asked.start != nullptr) options.start = asked.start->mixture;
  options.progress = progress_of(asked.progress, asked.context);
  options.memory = std::min(options.memory, pool_capacity() / 4);
  return options;
}

// The rows are not copied.
Table table_of(const Array& rows, const char* const* names) {
  const std::int64_t count = rows.shape[0], columns = rows.shape[1];
  require(count > 0 && columns > 0, "a mixture cannot be fitted to ", count, " rows of ", columns,
          " columns");
  return whole_table(rows, strings_of(names, names == nullptr ? 0 : columns, "column_names"));
}

polyad_mixture* fitted(const Array& rows, const polyad_fit_options* options,
                       polyad_fit_report* report) {
  const polyad_fit_options asked = read_options(options);
  if (report != nullptr) struct_size(report, "report");  // Fail before the fit, not after it.
  const Table table = table_of(rows, asked.column_names);
  const MixtureFit fit = fit_mixture(table, translate(asked, table.rows()));

  auto handle = std::make_unique<polyad_mixture>(mixture::to_model_file(fit), as_lines(fit.notes));
  if (report != nullptr) {
    write_struct({.log_likelihood = fit.log_likelihood,
                  .bic = fit.bic,
                  .em_iterations = fit.em_iterations,
                  .converged = fit.converged ? 1 : 0,
                  .notes = handle->notes.c_str()},
                 report, "report");
  }
  return handle.release();
}

}  // namespace

polyad_status polyad_mixture_fit(const double* rows, size_t count, size_t columns,
                                 const polyad_fit_options* options, polyad_mixture** model,
                                 polyad_fit_report* report) {
  return create(__func__, model, [&] {
    const std::size_t shape[] = {count, columns};
    const polyad_array values{sizeof values, rows, "f8", 2, shape};
    return fitted(read_rows(&values), options, report);
  });
}

polyad_status polyad_mixture_fit_array(const polyad_array* rows, const polyad_fit_options* options,
                                       polyad_mixture** model, polyad_fit_report* report) {
  return create(__func__, model, [&] { return fitted(read_rows(rows), options, report); });
}
