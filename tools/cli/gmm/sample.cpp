// polyad gmm sample
#include <algorithm>
#include <optional>

#include "cli/files/outputs.hpp"
#include "cli/gmm/inputs.hpp"
#include "cli/gmm/outputs.hpp"
#include "cli/gmm/report.hpp"
#include "cli/gmm/row_writer.hpp"
#include "polyad/files.hpp"
#include "polyad/text.hpp"

namespace polyad::cli {
namespace {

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
    writer.emplace(out, heading, console.json());
    const TableNotation notation = load_mixture_notation(file);
    for (std::size_t c = 0; c < notation.columns.size(); ++c) {
      if (notation.columns[c].unit == "%") writer->set_percentage(c);
    }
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

const Registration sample_command({
    .name = "gmm sample",
    .summary = "Draw rows from a mixture",
    .operands = {mixture_operand()},
    .flags = {{"--count", "N", "how many rows (default 100)"},
              {"--out", "FILE", "CSV, with each row's cluster, or NPY (default: standard output)"}},
    .examples = {"polyad gmm sample m.safetensors --count 1000 --out rows.csv"},
    .run = sample,
    .position = 4,
});

}  // namespace
}  // namespace polyad::cli
