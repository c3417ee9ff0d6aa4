// polyad gmm predict, sample and plot
#include <algorithm>
#include <cmath>
#include <optional>

#include "cli/files/inputs.hpp"
#include "cli/files/output_kinds.hpp"
#include "cli/gmm/outputs.hpp"
#include "cli/gmm/report.hpp"
#include "io/arrays/array_writer.hpp"
#include "mixture/mixture_file.hpp"
#include "mixture/scoring/table_match.hpp"
#include "plot/mixture_charts.hpp"
#include "polyad/csv_writer.hpp"
#include "polyad/ops.hpp"
#include "polyad/text.hpp"

namespace polyad::cli {
namespace {

const Operand model_operand{"MODEL", "a file from 'polyad gmm fit'"};

// Rows are handled in batches of about a million numbers, so that memory stays bounded.
std::int64_t batch_rows(const Mixture& mixture) {
  return std::max<std::int64_t>(1, (1 << 20) / (mixture.dimensions() + mixture.components()));
}

mixture::MatchedTable matching_table(const ModelFile& file, const Mixture& mixture,
                                     const Arguments& arguments, Console& console,
                                     const std::vector<std::string>& keep = {}) {
  TableOptions options = table_options(arguments);
  options.format.keep_empty_rows = true;  // Or the rows after one would be out of step.
  mixture::MatchedTable matched =
      mixture::read_for_mixture(file, mixture, arguments.text("TABLE"), options, keep);
  describe(matched.table, console);
  return matched;
}

// Rows go to CSV, unless standard output is all there is and JSON has it: then to that object.
class RowWriter {
 public:
  RowWriter(const std::string& path, const std::vector<std::string>& names, bool json)
      : names_(names), is_percentage_(names.size()) {
    if (path == "-" && json) {
      columns_.assign(names.size(), Json::array());
      return;
    }
    csv_.emplace(path);
    for (const std::string& name : names) csv_->text(name);
    csv_->end_row();
  }

  /// In CSV these columns get a percent sign, as they had when the model was fitted.
  void keep_percentages(const TableNotation& notation) {
    for (std::size_t c = 0; c < notation.columns.size(); ++c)
      is_percentage_[c] = notation.columns[c].unit == "%";
  }

  template <class Cell>
  void add(const Cell& cell) {
    if (!csv_) {
      columns_[next_].push_back(cell);
    } else if constexpr (std::is_floating_point_v<Cell>) {
      is_percentage_[next_] ? csv_->percentage(cell) : csv_->number(cell);
    } else if constexpr (std::is_integral_v<Cell>) {
      csv_->integer(cell);
    } else {
      csv_->text(cell);
    }
    next_ = (next_ + 1) % names_.size();
    if (csv_ && next_ == 0) csv_->end_row();
  }

  void finish(Json& report) {
    if (csv_) return csv_->commit();
    for (std::size_t c = 0; c < names_.size(); ++c)
      report["data"][names_[c]] = std::move(columns_[c]);
  }

 private:
  std::vector<std::string> names_;
  std::vector<bool> is_percentage_;
  std::optional<CsvWriter> csv_;
  std::vector<Json> columns_;
  std::size_t next_ = 0;
};

std::string heading_of_kept(const std::string& name) {
  const bool clashes = name == "cluster" || name == "log_density" || name == "anomaly" ||
                       name.starts_with("probability");
  return clashes ? "input_" + name : name;
}

Json predict(const Arguments& arguments, Console& console) {
  const std::string out = arguments.text("--out", "-");
  claim_predictions(out, arguments.list("--keep"));
  const ModelFile file = read_model_file(arguments.text("MODEL"));
  Mixture mixture = load_mixture(file);
  mixture.set_anomaly_threshold(
      arguments.number("--anomaly-threshold", mixture.anomaly_threshold(), -1e308));
  auto [table, kept_names, kept] =
      matching_table(file, mixture, arguments, console, arguments.list("--keep"));
  const std::int64_t count = mixture.components();
  const std::int64_t listed = arguments.has("--probabilities") ? count : 0;

  std::vector<std::string> heading(kept_names.size());
  std::ranges::transform(kept_names, heading.begin(), heading_of_kept);
  heading.insert(heading.end(), {"cluster", "probability", "log_density", "anomaly"});
  for (std::int64_t j = 0; j < listed; ++j) heading.push_back(join_text("probability_", j));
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
      for (std::size_t c = 0; c < kept_names.size(); ++c) writer.add(kept.next());
      writer.add(cluster);
      writer.add(probabilities[cluster]);
      writer.add(log_density);
      writer.add(anomaly);
      for (const double probability : probabilities.first(listed)) writer.add(probability);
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

Json sample(const Arguments& arguments, Console& console) {
  const std::string out = arguments.text("--out", "-");
  const std::int64_t count = arguments.number("--count", std::int64_t{100}, 1, 1'000'000'000'000);
  const ModelFile file = read_model_file(arguments.text("MODEL"));
  const Mixture mixture = load_mixture(file);
  const std::int64_t size = mixture.dimensions();
  std::vector<std::string> heading = column_names(mixture);
  Json report = Json::object({{"rows", count}, {"columns", heading}});
  heading.emplace_back(find_name(heading, "cluster") ? "cluster_id" : "cluster");
  claim_samples(out, mixture, heading, arguments.seed(), batch_rows(mixture));
  std::optional<AtomicFile> array;
  std::optional<RowWriter> writer;
  if (has_extension(out, ".npy")) {
    array.emplace(out).write(npy_header("<f8", {count, size}));
  } else {
    writer.emplace(out, heading, console.json())
        .keep_percentages(mixture::stored_notation(file, mixture));
  }
  Rng rng(arguments.seed());
  for (std::int64_t first = 0; first < count; first += batch_rows(mixture)) {
    const MixtureSample drawn = mixture.sample(std::min(batch_rows(mixture), count - first), rng);
    const std::span<const double> values = drawn.rows.values<double>();
    if (array) array->write(as_text(values));
    for (std::int64_t row = 0; writer && row < drawn.clusters.size(); ++row) {
      for (const double value : values.subspan(row * size, size)) writer->add(value);
      writer->add(drawn.clusters.values<std::int32_t>()[row]);
    }
  }
  if (array) array->commit();
  if (writer) {
    writer->finish(report);
    outputs().mark(out);
  }
  if (out != "-") console.print("Wrote ", grouped(count), " rows to ", out);
  return report;
}

Json plot(const Arguments& arguments, Console& console) {
  constexpr std::int64_t most_points = 20'000;
  constexpr std::int64_t drawn_points = 2000;
  const std::string out = arguments.text("--out");
  const std::string show = arguments.choice("--show", "auto");
  require(has_extension(out, ".png"), "--out must end in .png, and ", out, " does not");
  outputs().claim(out, named_format(out));
  const ModelFile file = read_model_file(arguments.text("MODEL"));
  const Mixture mixture = load_mixture(file);
  const std::vector<MixtureCandidate> candidates = mixture::stored_candidates(file);
  require(show != "bic" || candidates.size() > 1, file.source,
          " has no BIC curve, as its count and type were both given");
  std::vector<std::int64_t> axes;
  for (const std::string& name : arguments.list("--axes")) {
    axes.push_back(static_cast<std::int64_t>(
        require_name(column_names(mixture), name, file.source, "column")));
  }

  std::vector<Canvas> panels;
  std::vector<std::string> shown;
  if (show != "bic") {
    Rng rng(arguments.seed());
    const bool has_table = arguments.has("TABLE");
    Chart chart = mixture::mixture_chart(
        mixture,
        has_table ? mixture::spaced_rows(matching_table(file, mixture, arguments, console).table,
                                         most_points)
                  : mixture.sample(drawn_points, rng).rows,
        axes);
    chart.title =
        arguments.text("--title", chart.title + (has_table ? "" : ", with rows drawn from them"));
    panels.push_back(draw(chart));
    shown.emplace_back("mixture");
  }
  if (show != "mixture" && candidates.size() > 1) {
    panels.push_back(draw(mixture::bic_chart(candidates, mixture)));
    shown.emplace_back("bic");
  }
  arrange(panels, std::ssize(panels)).save_png(out);
  console.print("Wrote ", out);
  return Json::object({{"picture", out}, {"panels", shown}});
}

const Registration predict_command({
    .name = "gmm predict",
    .summary = "Give each row a cluster, a log density and an anomaly flag",
    .operands = {model_operand, {"TABLE", "the rows; columns are matched by name"}},
    .flags = all_of({
        {{"--out", "FILE", "the CSV to write (default: standard output)"},
         {"--anomaly-threshold", "L", "flag rows below this log density (default: the model's)"},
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

const Registration sample_command({
    .name = "gmm sample",
    .summary = "Draw rows from a mixture",
    .operands = {model_operand},
    .flags = {{"--count", "N", "how many rows (default 100)"},
              {"--out", "FILE", "CSV, with each row's cluster, or NPY (default: standard output)"}},
    .examples = {"polyad gmm sample m.safetensors --count 1000 --out rows.csv"},
    .run = sample,
    .position = 3,
});

const Registration plot_command({
    .name = "gmm plot",
    .summary = "Draw a mixture over its rows, and its BIC curve",
    .operands = {model_operand,
                 {"TABLE", "the rows to show; without it, some are drawn from the model",
                  Use::optional}},
    .flags = all_of({
        {{"--out", "FILE.png", "the picture to write", Use::required},
         {"--show", "auto|mixture|bic", "which panels (default auto: all that the model has)"},
         {"--axes", "A[,B]", "one column's density, or two columns (default: principal axes)"},
         {"--title", "TEXT", "the mixture panel's title"}},
        table_flags(),
    }),
    .details = "Ellipses lie two standard deviations from each mean.",
    .examples = {"polyad gmm plot m.safetensors table.csv --out mixture.png"},
    .run = plot,
    .position = 4,
});

}  // namespace
}  // namespace polyad::cli
