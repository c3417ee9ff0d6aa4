// The runners of `polyad reproduce moments-*`.
#include "cli/commands/recipe.hpp"
#include "cli/files/output_kinds.hpp"
#include "experiments/mixture/experiments.hpp"
#include "polyad/csv_writer.hpp"
#include "polyad/files.hpp"

namespace polyad::cli {
namespace {

// A table is an earlier output if it has the headings of the records in the result.json beside it.
bool is_table_of(const std::string& result_path, std::string_view bytes) {
  const std::vector<Json> records = Json::parse(read_file(result_path).view).at("results").items();
  return all_rows_fit(bytes, [&](std::size_t row, const Cells& cells) {
    return row > 0 ? row <= records.size() : !records.empty() && cells == records[0].keys();
  });
}

template <auto Experiment>
Json run(const Recipe& recipe, const std::string& folder, const Arguments& arguments,
         Console& console) {
  const std::string table_path = folder + "/table.csv", plot_path = folder + "/plot.png";
  outputs().claim_marked(table_path, [&](std::string_view bytes) {
    return is_table_of(folder + "/result.json", bytes);
  });
  outputs().claim_marked(plot_path, is_drawn_png);
  const mixture::Findings findings =
      Experiment(recipe.settings, arguments.seed(), console.progress());
  AlignedTable table(findings.heading);
  CsvWriter csv(table_path);
  for (const std::string& name : findings.heading) csv.text(name);
  csv.end_row();
  Json records = Json::array();
  for (const std::vector<Json>& row : findings.rows) {
    std::vector<std::string> cells;
    Json record = Json::object();
    for (const Json& cell : row) {
      record[findings.heading[cells.size()]] = cell;
      if (cell.type() == Json::Type::string) {
        csv.text(cells.emplace_back(cell.as_string()));
      } else {
        cells.push_back(fixed(cell.as_number(), 4));
        csv.number(cell.as_number());
      }
    }
    csv.end_row();
    table.add_row(cells);
    records.push_back(record);
  }
  csv.commit();
  outputs().mark(table_path);
  std::vector<Canvas> panels;
  for (const Chart& chart : findings.charts) panels.push_back(draw(chart));
  arrange(panels, 2).save_png(plot_path);
  outputs().mark(plot_path);
  const std::string legend =
      findings.legend +
      " The talk does not give its generator, so these problems are in its style.";
  console.print(table, "\n\n", joined(wrap(legend, 100), "\n"));
  return Json::object({{"results", records}, {"legend", legend}});
}

const RunnerRegistration methods({.name = "moments-methods", .run = run<mixture::compare_methods>});
const RunnerRegistration bias({.name = "moments-bias", .run = run<mixture::measure_bias>});
const RunnerRegistration scale({.name = "moments-scale",
                                .run = run<mixture::show_scale_ambiguity>});

}  // namespace
}  // namespace polyad::cli
