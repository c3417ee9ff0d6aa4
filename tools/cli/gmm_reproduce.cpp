// The runners of `polyad reproduce moments-*`.
#include "io/csv_writer.hpp"
#include "mixture/experiments.hpp"
#include "recipe.hpp"

namespace polyad::cli {
namespace {

template <auto Experiment>
Json run(const Recipe& recipe, const std::string& folder, const Arguments& arguments,
         Console& console) {
  const mixture::Findings findings =
      Experiment(recipe.settings, arguments.seed(), console.progress());
  AlignedTable table(findings.heading);
  CsvWriter csv(folder + "/table.csv");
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
  std::vector<Canvas> panels;
  for (const Chart& chart : findings.charts) panels.push_back(draw(chart));
  arrange(panels, 2).save_png(folder + "/plot.png");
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
