// polyad gmm fit
#include <algorithm>
#include <charconv>
#include <chrono>
#include <optional>

#include "cli/files/inputs.hpp"
#include "cli/files/output_kinds.hpp"
#include "cli/gmm/report.hpp"
#include "cli/job.hpp"
#include "polyad/inputs.hpp"
#include "polyad/ops.hpp"
#include "polyad/text.hpp"

namespace polyad::cli {
namespace {

constexpr std::int64_t zero = 0;
constexpr std::int64_t most_components = 1'000'000;

// Every rank gets all the rows, and not only a stretch of them.
Table read_whole_table(const std::string& path) {
  return parse_table(read_common_file(path, job_ranks()), {}, display_name(path));
}

// Reads a file with a weight for every row, and returns those of this rank's rows.
Tensor read_weights(const std::string& path, const Table& table) {
  const Table file = read_whole_table(path);
  require(file.columns() == 1, path, " must hold one column of weights, not ", file.columns());
  const Ranks& ranks = job_ranks();
  const std::vector<std::string> counts = ranks.gather(std::to_string(table.rows()));
  std::int64_t first = 0, total = 0;
  for (int rank = 0; rank < ranks.size(); ++rank) {
    if (rank == ranks.rank()) first = total;
    total += std::stoll(counts[rank]);
  }
  require(file.rows() == total, "the row weights [", file.rows(),
          "] must be one number for each of the ", total, " rows");
  Tensor weights = empty({table.rows()}, DType::f64);
  file.copy_rows(first, first + table.rows(), weights.mutable_values<double>().data());
  return weights;
}

// The flag's value is one variance, or a file that holds the diagonal or the whole matrix.
Tensor known_covariance(const Arguments& arguments) {
  const std::string text = arguments.text("--known-covariance");
  double number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ptr ==
      text.data() + text.size()) {
    return full({}, arguments.positive("--known-covariance", 1), DType::f64);
  }
  const Tensor values = read_whole_table(text).to_tensor();
  return values.shape()[0] == 1 || values.shape()[1] == 1 ? reshape(values, {-1}) : values;
}

MomentStartOptions moment_options(const Arguments& arguments) {
  MomentStartOptions options;
  options.order = arguments.number("--order", options.order, 1, 100);
  const bool is_known = arguments.has("--known-covariance");
  options.model = arguments.choice("--moments", is_known ? MomentModel::debiased : options.model,
                                   {{"exact", MomentModel::exact},
                                    {"means-only", MomentModel::means_only},
                                    {"debiased", MomentModel::debiased}});
  require(is_known == (options.model == MomentModel::debiased),
          "--moments debiased and --known-covariance go together");
  if (is_known) options.known_covariance = known_covariance(arguments);
  options.augmentation = arguments.positive("--augmentation", 0);
  options.iterations = arguments.number("--moment-iterations", 0, 1);
  options.batch = arguments.number("--batch", zero, 1, 10'000'000);
  return options;
}

void refuse_unused(const Arguments& arguments, std::initializer_list<const char*> flags,
                   const char* reason) {
  for (const char* flag : flags)
    require(!arguments.has(flag), flag, " has no effect with ", reason);
}

FitOptions fit_options(const Arguments& arguments) {
  FitOptions options;
  if (arguments.text("--components", "auto") != "auto") {
    options.components = arguments.number("--components", zero, 1, most_components);
  }
  options.most_components = arguments.number("--max-components", zero, 1, most_components);
  require(options.most_components == 0 || options.most_components >= options.components,
          "--max-components must be at least -k, as each cluster needs a component");
  if (const std::string type = arguments.choice("--covariance", "auto"); type != "auto") {
    options.covariances = {parse_covariance(type)};
  }
  options.rank = arguments.number("--rank", zero, 1, most_components);
  if (options.rank > 0 && options.covariances.empty()) options.covariances = {Covariance::factor};
  options.time_limit = arguments.positive("--time-limit", 0);
  options.method = arguments.choice(
      "--method", options.method,
      {{"auto", FitMethod::automatic}, {"moments", FitMethod::moments}, {"em", FitMethod::em}});
  if (options.method == FitMethod::em || arguments.has("--start")) {
    refuse_unused(arguments,
                  {"--order", "--moments", "--known-covariance", "--augmentation",
                   "--moment-iterations", "--batch"},
                  arguments.has("--start") ? "--start" : "--method em");
  }
  options.moments = moment_options(arguments);
  options.restarts = arguments.number("--restarts", options.restarts, 1);
  options.iterations = arguments.number("--iterations", options.iterations, 0);
  if (arguments.has("--tolerance")) options.tolerance = arguments.number("--tolerance", 0.0, 0);
  if (arguments.has("--regularization")) {
    options.regularization = arguments.number("--regularization", 0.0, 0, 1e6);
  }
  options.search_rows = arguments.number("--search-rows", zero, 1);
  options.memory =
      arguments.number("--memory", static_cast<std::int64_t>(options.memory >> 20), 0, 1 << 30)
      << 20;
  options.anomaly_share = arguments.number("--anomaly-share", options.anomaly_share, 0, 0.999);
  options.seed = arguments.seed();
  return options;
}

// Takes the weights from a file of their own, or else out of the table.
Tensor take_weights(const std::string& name, Table& table) {
  const auto has_name = [&](const ColumnReport& column) {
    return fold_name(column.name) == fold_name(name);
  };
  if (std::ranges::none_of(table.report().columns, has_name) &&
      job_ranks().any(path_exists(name))) {
    return read_weights(name, table);
  }
  const Table column = table.select({name});
  std::vector<std::string> others = table.names();
  std::erase(others, column.names().front());
  require(!others.empty(), table.report().source, " has no column besides the weights");
  table = table.select(others);
  return reshape(column.to_tensor(), {column.rows()});
}

// Reads the table, and puts the start and the weights that go with it in the options.
Table read_rows(const Arguments& arguments, TableOptions reading, FitOptions& options) {
  const std::string path = arguments.text("TABLE"), weights = arguments.text("--weights");
  std::optional<Table> table;
  if (arguments.has("--start")) {
    refuse_unused(arguments, {"--method", "--restarts", "--max-components"}, "--start");
    const std::string start = arguments.text("--start");
    const ModelFile file =
        parse_model_file(read_common_file(start, reading.ranks).view, display_name(start));
    options.start = load_mixture(file);
    if (!weights.empty() && !reading.ranks.any(path_exists(weights)))
      reading.ignore.push_back(weights);
    table = read_table_for_mixture(file, path, reading).table;
  } else {
    table = read_table(path, reading);
  }
  if (arguments.has("--weights")) options.row_weights = take_weights(weights, *table);
  return *table;
}

Json fit(const Arguments& arguments, Console& console) {
  const auto began = std::chrono::steady_clock::now();
  const std::string out = arguments.text("--out");
  FitOptions options = fit_options(arguments);
  const double threshold = arguments.number("--anomaly-threshold", 0.0, -1e308);
  if (arguments.has("--anomaly-threshold")) {
    refuse_unused(arguments, {"--anomaly-share"}, "--anomaly-threshold");
  }
  require(out != "-", "--out must name a file, as the report goes to standard output");
  outputs().claim(out, model_of_kind("gmm"));

  TableOptions reading = table_options(arguments);
  const Ranks& ranks = options.ranks = reading.ranks = job_ranks();
  Table table = read_rows(arguments, reading, options);
  describe(table, console, ranks);

  options.progress = console.progress();
  MixtureFit result = fit_mixture(table, options);
  record_mixture_columns(result, table);
  if (arguments.has("--anomaly-threshold")) result.mixture.set_anomaly_threshold(threshold);
  if (is_first_rank()) save_mixture(out, result);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - began;

  print_fit(result, console);
  for (const std::string& note : result.notes) console.warn(note);
  console.note("Saved ", out, " after ", duration(taken.count()));
  Json report = fit_json(result);
  report["seconds"] = taken.count();
  report["table"] = to_json(table, ranks);
  report["model"] = out;
  return report;
}

const Registration fit_command({
    .name = "gmm fit",
    .summary = "Fit a mixture to a table",
    .operands = {{"TABLE", "CSV or a relative, NPY or NPZ; - is standard input"}},
    .flags = all_of({
        {{"--out", "MODEL", "the model file to write", Use::required},
         {"--components", "N|auto", "how many clusters (default auto: chosen)", Use::optional,
          "-k"},
         {"--max-components", "N", "the most components to try (default: no limit)"},
         {"--covariance", "auto|full|tied|diag|spherical|factor",
          "the components' type (default auto: by BIC); the first four give a plain Gaussian "
          "mixture"},
         {"--rank", "R", "the rank of factor covariances (default: by BIC)"},
         {"--time-limit", "SECONDS", "then finish with the best mixture so far"},
         {"--method", "auto|moments|em",
          "many starts and split-merge moves; moments, then EM; or plain EM from one k-means "
          "start (default auto)"},
         {"--restarts", "N", "run the whole method this often and keep the best (default 1)"},
         {"--start", "MODEL", "run EM from this mixture, and search no further"},
         {"--iterations", "N",
          "the most EM iterations of one run; 0 saves the start (default 2000)"},
         {"--tolerance", "T",
          "stop when less than this is left to gain, in nats per row; 0 never stops early "
          "(default 2e-5 a column; for a plain mixture 1e-6, and down to 1e-9 on small tables)"},
         {"--regularization", "R",
          "floor every variance at this fraction of its column's, and compare by likelihood alone "
          "(default: floors that suit each column, and a guard against spikes)"},
         {"--weights", "COLUMN|FILE", "how much each row counts"},
         {"--anomaly-share", "S", "the fraction of new, normal rows to flag (default 0.01)"},
         {"--anomaly-threshold", "L", "flag rows below this log density instead"},
         {"--order", "D", "the order of the moment tensor (default 4)"},
         {"--moments", "exact|means-only|debiased", "what is matched to it (default exact)"},
         {"--known-covariance", "V|FILE",
          "for debiased: the variance, variances or covariance matrix that all components share"},
         {"--augmentation", "W",
          "the constant appended to each row, relative to a row's length (default: estimated)"},
         {"--moment-iterations", "N",
          "steps of the moment fit (default 150, or 2000 with --batch)"},
         {"--batch", "N", "fit moments by Adam on minibatches of N rows, in place of L-BFGS"},
         {"--search-rows", "N",
          "search on a sample of this many rows; the last EM uses all (default up to 30,000)"},
         {"--memory", "MIB", "stream rows that would take more memory than this (default 192)"}},
        table_flags(),
    }),
    .details =
        "With no other flag than --out, it chooses the components, their tails and covariances, "
        "a transform of skewed columns, and which components make up a cluster. Missing cells "
        "are marginalised out, and the columns' units do not matter, except to a spherical model.",
    .examples =
        {"polyad gmm fit table.csv --out m.safetensors",
         "polyad gmm fit table.csv -k 3 --covariance full --ignore age --out m.safetensors"},
    .run = fit,
    .position = 1,
    .uses_ranks = true,
});

}  // namespace
}  // namespace polyad::cli
