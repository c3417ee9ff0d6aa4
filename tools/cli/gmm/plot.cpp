// polyad gmm plot
#include <algorithm>
#include <ranges>

#include "cli/files/inputs.hpp"
#include "cli/files/output_kinds.hpp"
#include "cli/gmm/inputs.hpp"
#include "cli/gmm/report.hpp"
#include "plot/mixture/charts.hpp"
#include "polyad/files.hpp"
#include "polyad/text.hpp"

namespace polyad::cli {
namespace {

// Up to `most` rows, evenly spaced.
Tensor spaced_rows(const Table& table, std::int64_t most) {
  const std::int64_t count = std::min(most, table.rows());
  Tensor rows = empty({count, table.columns()}, DType::f64);
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t row = i * table.rows() / count;
    table.copy_rows(row, row + 1, &rows.mutable_values<double>()[i * table.columns()]);
  }
  return rows;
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
  const std::vector<MixtureCandidate> candidates = load_mixture_candidates(file);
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
        has_table ? spaced_rows(read_matching_table(file, arguments, console).table, most_points)
                  : mixture.sample(drawn_points, rng).rows,
        axes);
    chart.title =
        arguments.text("--title", chart.title + (has_table ? "" : ", with rows drawn from them"));
    panels.push_back(draw(chart));
    shown.emplace_back("mixture");
  }
  // A search that was given the count starts there, and has no curve worth a panel.
  const auto counts = candidates | std::views::transform(&MixtureCandidate::components);
  const bool chose_count =
      !candidates.empty() && std::ranges::min(counts) == 1 && std::ranges::max(counts) > 1;
  if (show == "bic" || (show == "auto" && chose_count)) {
    panels.push_back(draw(mixture::bic_chart(candidates, mixture)));
    shown.emplace_back("bic");
  }
  arrange(panels, std::ssize(panels)).save_png(out);
  console.print("Wrote ", out);
  return Json::object({{"picture", out}, {"panels", shown}});
}

const Registration plot_command({
    .name = "gmm plot",
    .summary = "Draw a mixture over its rows, and its BIC curve",
    .operands = {mixture_operand(),
                 {"TABLE", "the rows to show; without it, some are drawn from the model",
                  Use::optional}},
    .flags = all_of({
        {{"--out", "FILE.png", "the picture to write", Use::required},
         {"--show", "auto|mixture|bic",
          "which panels (default auto: both, unless the count was given)"},
         {"--axes", "A[,B]", "one column's density, or two columns (default: principal axes)"},
         {"--title", "TEXT", "the mixture panel's title"}},
        table_flags(),
    }),
    .details = "Each component has an outline two standard deviations from its mean, in its "
               "cluster's colour. Rows that lie far outside are drawn at the edge.",
    .examples = {"polyad gmm plot m.safetensors table.csv --out mixture.png"},
    .run = plot,
    .position = 5,
});

}  // namespace
}  // namespace polyad::cli
