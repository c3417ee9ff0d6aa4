// polyad gmm predict
#include <algorithm>
#include <cmath>

#include "cli/files/inputs.hpp"
#include "cli/files/outputs.hpp"
#include "cli/gmm/inputs.hpp"
#include "cli/gmm/outputs.hpp"
#include "cli/gmm/report.hpp"
#include "cli/gmm/row_writer.hpp"

namespace polyad::cli {
namespace {

// A kept column is renamed if its name is also that of a result.
std::string heading_of_kept(const std::string& name) {
  const bool clashes = name == "cluster" || name == "log_density" || name == "anomaly" ||
                       name == "component" || name == "anomaly_score" ||
                       name == "tail_probability" || name == "strange_columns" ||
                       name.starts_with("probability");
  return clashes ? "input_" + name : name;
}

std::string strange_columns(const Mixture& mixture, const std::vector<std::string>& names,
                            std::span<const double> row) {
  std::string text;
  for (const std::int64_t c : mixture.explain(row)) text += (text.empty() ? "" : "; ") + names[c];
  return text;
}

Json predict(const Arguments& arguments, Console& console) {
  const std::string out = arguments.text("--out", "-");
  claim_predictions(out, arguments.list("--keep"));
  const ModelFile file = read_model_file(arguments.text("MODEL"));
  Mixture mixture = load_mixture(file);
  require(!arguments.has("--anomaly-share") || !arguments.has("--anomaly-threshold"),
          "--anomaly-share has no effect with --anomaly-threshold");
  if (arguments.has("--anomaly-share")) {
    mixture.set_anomaly_threshold(-HUGE_VAL);
    mixture.set_anomaly_share(arguments.number("--anomaly-share", 0.0, 0, 0.999));
  }
  if (arguments.has("--anomaly-threshold")) {
    mixture.set_anomaly_threshold(arguments.number("--anomaly-threshold", 0.0, -1e308));
  }
  auto [table, kept_names, next_kept_cell] =
      read_matching_table(file, arguments, console, arguments.list("--keep"));
  const std::int64_t count = mixture.clusters();
  const bool is_calibrated = mixture.calibration() != nullptr;
  const bool explains = arguments.has("--explain");
  const std::vector<std::string> names = column_names(mixture);
  const std::int64_t listed = arguments.has("--probabilities") ? count : 0;

  std::vector<std::string> heading(kept_names.size());
  std::ranges::transform(kept_names, heading.begin(), heading_of_kept);
  heading.insert(heading.end(), {"cluster", "probability", "log_density", "anomaly"});
  for (std::int64_t j = 0; j < listed; ++j) heading.push_back(join_text("probability_", j));
  heading.insert(heading.end(), {"component", "anomaly_score"});
  if (is_calibrated) heading.emplace_back("tail_probability");
  if (explains) heading.emplace_back("strange_columns");
  RowWriter writer(out, heading, console.json());
  std::vector<std::int64_t> sizes(count);
  std::int64_t anomalies = 0;
  double log_likelihood = 0;
  const ProgressCallback progress = out == "-" ? nullptr : console.progress();
  for (std::int64_t first = 0; first < table.rows(); first += batch_rows(mixture)) {
    const std::int64_t length = std::min(batch_rows(mixture), table.rows() - first);
    Tensor rows = empty({length, table.columns()}, DType::f64);
    table.copy_rows(first, first + length, rows.mutable_values<double>().data());
    const MixturePrediction found = mixture.predict(rows);
    for (std::int64_t row = 0; row < length; ++row) {
      const std::int32_t cluster = found.clusters.values<std::int32_t>()[row];
      const std::int32_t anomaly = found.anomalies.values<std::int32_t>()[row];
      const double log_density = found.log_densities.values<double>()[row];
      const auto probabilities = found.probabilities.values<double>().subspan(row * count, count);
      for (std::size_t c = 0; c < kept_names.size(); ++c) writer.add(next_kept_cell());
      writer.add(cluster);
      writer.add(probabilities[cluster]);
      writer.add(log_density);
      writer.add(anomaly);
      for (const double probability : probabilities.first(listed)) writer.add(probability);
      writer.add(found.components.values<std::int32_t>()[row]);
      writer.add(found.anomaly_scores.values<double>()[row]);
      if (is_calibrated) writer.add(found.tail_probabilities.values<double>()[row]);
      if (explains) {
        const auto values = rows.values<double>().subspan(row * table.columns(), table.columns());
        writer.add(anomaly == 1 ? strange_columns(mixture, names, values) : "");
      }
      ++sizes[cluster];
      anomalies += anomaly;
      log_likelihood += log_density;
    }
    if (progress) progress({"scoring", first + length, table.rows()});
  }
  Json report = Json::object({{"rows", table.rows()},
                              {"columns", table.names()},
                              {"cluster_sizes", sizes},
                              {"anomalies", anomalies},
                              {"anomaly_share", mixture.anomaly_share()},
                              {"anomaly_threshold", mixture.anomaly_threshold()},
                              {"log_likelihood", log_likelihood}});
  writer.finish(report);
  outputs().mark(out);
  if (out != "-") {
    console.print("Wrote ", grouped(table.rows()), " rows to ", out, ": log-likelihood ",
                  fixed(log_likelihood, 2), ", anomalies ", grouped(anomalies));
  }
  return report;
}

const Registration predict_command({
    .name = "gmm predict",
    .summary = "Give each row a cluster, a log density and an anomaly score",
    .operands = {mixture_operand(), {"TABLE", "the rows; columns are matched by name"}},
    .flags = all_of({
        {{"--out", "FILE", "the CSV to write (default: standard output)"},
         {"--anomaly-share", "S",
          "flag rows whose tail probability is below this (default: the model's)"},
         {"--anomaly-threshold", "L", "flag rows below this log density instead"},
         {"--explain", "", "name the columns that make each anomaly strange"},
         {"--probabilities", "", "add every cluster's probability"},
         {"--keep", "A,B", "copy these columns of the table, such as an id, to the output"}},
        table_flags(),
    }),
    .details =
        "It writes one row for each row of the table. Clusters count from 0, the largest first.",
    .examples = {"polyad gmm predict m.safetensors table.csv --keep id --out clusters.csv"},
    .run = predict,
    .position = 2,
});

}  // namespace
}  // namespace polyad::cli
