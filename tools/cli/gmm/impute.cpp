// polyad gmm impute
#include <algorithm>
#include <cmath>
#include <optional>

#include "cli/files/inputs.hpp"
#include "cli/files/output_kinds.hpp"
#include "cli/gmm/inputs.hpp"
#include "cli/gmm/outputs.hpp"
#include "cli/gmm/report.hpp"
#include "cli/gmm/row_writer.hpp"
#include "polyad/files.hpp"
#include "polyad/text.hpp"

namespace polyad::cli {
namespace {

// The output has the file's own columns, then those that it lacked, and then any deviations.
struct Layout {
  std::vector<std::string> heading;
  std::vector<std::int64_t> sources;  // The mixture's column for each, or -1 if it is copied.
  std::size_t from_file = 0;
  std::size_t first_deviation = 0;
  std::vector<std::string> absent;
  bool has_decimal_commas = false;
};

Layout layout_of(const TableToImpute& input, const Mixture& mixture, bool with_deviations) {
  Layout layout{.has_decimal_commas = std::ranges::count(input.table.notation().columns, ',',
                                                         &Notation::decimal) > 0};
  for (const ColumnReport& column : input.table.report().columns)
    layout.heading.push_back(column.name);
  layout.from_file = layout.heading.size();
  layout.sources.assign(layout.from_file, -1);
  std::vector<std::string> names = column_names(mixture);
  for (std::int64_t c = 0; c < mixture.dimensions(); ++c) {
    if (const std::int64_t position = input.positions[c]; position >= 0) {
      layout.sources[position] = c;
      names[c] = layout.heading[position];
    } else {
      layout.heading.push_back(layout.absent.emplace_back(names[c]));
      layout.sources.push_back(c);
    }
  }
  layout.first_deviation = layout.heading.size();
  for (std::int64_t c = 0; c < mixture.dimensions() && with_deviations; ++c) {
    const std::string name = names[c] + "_deviation";
    require(!find_name(layout.heading, name), input.table.report().source, " already has a column ",
            in_quotes(name), ", which --deviations would add; rename it");
    layout.heading.push_back(name);
    layout.sources.push_back(c);
  }
  return layout;
}

// -> [length, the mixture's columns], with NaN in those that are absent
Tensor read_batch(const TableToImpute& input, std::int64_t first, std::int64_t length) {
  std::vector<double> present(length * input.table.columns());
  input.table.copy_rows(first, first + length, present.data());
  Tensor rows = empty({length, std::ssize(input.positions)}, DType::f64);
  auto next = present.begin();
  for (std::size_t i = 0; double& cell : rows.mutable_values<double>()) {
    cell = input.positions[i++ % input.positions.size()] < 0 ? std::nan("") : *next++;
  }
  return rows;
}

// The output has decimal points, so a copied number must not keep its decimal comma.
std::string with_decimal_point(std::string_view cell) {
  std::string text(cell);
  std::ranges::replace(text, ',', '.');
  return are_numbers({&text, 1}) ? text : std::string(cell);
}

void write_batch(const MixtureImputation& filled, const Layout& layout, const TableToImpute& input,
                 RowWriter& writer) {
  const std::int64_t size = filled.rows.shape()[1];
  for (std::int64_t row = 0; row < filled.rows.shape()[0]; ++row) {
    for (std::size_t place = 0; place < layout.heading.size(); ++place) {
      const std::string_view text = place < layout.from_file ? input.next_cell() : "";
      const Tensor& numbers = place < layout.first_deviation ? filled.rows : filled.deviations;
      if (const std::int64_t c = layout.sources[place]; c >= 0) {
        writer.add(numbers.values<double>()[row * size + c]);
      } else {
        writer.add(layout.has_decimal_commas ? with_decimal_point(text) : std::string(text));
      }
    }
  }
}

Json impute(const Arguments& arguments, Console& console) {
  const std::string out = arguments.text("--out", "-");
  const bool with_deviations = arguments.has("--deviations"), draws = arguments.has("--draw");
  const bool is_array = has_extension(out, ".npy");
  require(!is_array || !with_deviations, "--deviations adds named columns, so --out must be CSV");
  claim_imputed(out);
  const ModelFile file = read_model_file(arguments.text("MODEL"));
  const Mixture mixture = load_mixture(file);
  TableOptions options = table_options(arguments);
  options.format.keep_empty_rows = true;
  const TableToImpute input = read_table_to_impute(file, arguments.text("TABLE"), options);
  const std::int64_t count = input.table.rows();
  const Layout layout = layout_of(input, mixture, with_deviations);
  describe(input.table, console);
  if (!layout.absent.empty())
    console.note("  absent, and so predicted: ", list_names(layout.absent));

  std::optional<AtomicFile> array;
  std::optional<RowWriter> writer;
  if (is_array) {
    array.emplace(out).write(npy_header("<f8", {count, mixture.dimensions()}));
  } else {
    writer.emplace(out, layout.heading, console.json());
    const std::vector<Notation> notation = load_mixture_notation(file).columns;
    for (std::size_t place = 0; place < layout.sources.size() && !notation.empty(); ++place) {
      const std::int64_t c = layout.sources[place];
      if (c >= 0 && notation[c].unit == "%") writer->set_percentage(place);
    }
  }
  Rng rng(arguments.seed());
  const ProgressCallback progress = out == "-" ? nullptr : console.progress();
  for (std::int64_t first = 0; first < count; first += batch_rows(mixture)) {
    const Tensor rows = read_batch(input, first, std::min(batch_rows(mixture), count - first));
    MixtureImputation filled =
        draws && !with_deviations ? MixtureImputation() : mixture.impute(rows);
    if (draws) filled.rows = mixture.draw_missing(rows, rng);
    if (array) array->write(as_text(filled.rows.values<double>()));
    if (writer) write_batch(filled, layout, input, *writer);
    if (progress) progress({"filling", first + rows.shape()[0], count});
  }
  const std::int64_t cells = input.table.missing_cells() + count * std::ssize(layout.absent);
  Json report = Json::object({{"rows", count},
                              {"columns", column_names(mixture)},
                              {"absent_columns", layout.absent},
                              {"filled_cells", cells}});
  if (array) array->commit();
  if (writer) writer->finish(report);
  outputs().mark(out);
  if (out != "-")
    console.print("Wrote ", grouped(count), " rows to ", out, ", with ", grouped(cells),
                  " cells filled");
  return report;
}

const Registration impute_command({
    .name = "gmm impute",
    .summary = "Fill a table's missing cells, or predict a column that it lacks",
    .operands = {mixture_operand(), {"TABLE", "the rows; columns are matched by name"}},
    .flags = all_of({
        {{"--out", "FILE",
          "CSV with all the table's columns, or NPY with the mixture's (default: standard output)"},
         {"--deviations", "", "add each cell's conditional standard deviation, as NAME_deviation"},
         {"--draw", "", "fill with a random draw, and not with the conditional mean"}},
        table_flags(),
    }),
    .details =
        "Each missing cell gets its mean under the mixture, given the other cells of its row. "
        "Columns that the mixture does not know are copied.",
    .examples = {"polyad gmm impute m.safetensors table.csv --out filled.csv"},
    .run = impute,
    .position = 3,
});

}  // namespace
}  // namespace polyad::cli
