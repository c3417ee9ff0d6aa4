// CP and Tucker layers learn a table of vectors from some of its cells, and fill in the others.
#include <polyad/polyad.hpp>

#include <iostream>

using namespace polyad;

constexpr std::int64_t rows = 20, columns = 15, width = 6, cells = rows * columns;

// Trains on two thirds of the cells, and returns the relative error on the rest.
double error_on_unseen_cells(const MultilinearLayer& layer, const Tensor& table, Rng& rng) {
  const Tensor grid = zeros({rows, columns});
  const Tensor row_of = cast(reshape(grid + reshape(arange(rows), {rows, 1}), {cells}), DType::i32);
  const Tensor column_of = cast(reshape(grid + arange(columns), {cells}), DType::i32);
  const auto error = [&](const Tensor& chosen) {
    const Tensor wanted = gather(reshape(table, {cells, width}), chosen);
    const Tensor given = layer({gather(row_of, chosen), gather(column_of, chosen)});
    return sum(square(given - wanted)) / sum(square(wanted));
  };

  const Tensor order = randperm(cells, rng);
  const Tensor seen = slice(order, 0, 0, 2 * cells / 3),
               unseen = slice(order, 0, 2 * cells / 3, cells);
  Adam adam(layer.parameters(), {.learning_rate = 0.02});
  for (int step = 0; step < 2000; ++step) {
    error(seen).backward();
    adam.step();
  }
  const double result = sqrt(error(unseen)).item();
  std::cout << layer << "\n  relative error on unseen cells: " << result << "\n\n";
  return result;
}

int main() {
  // A [20, 15, 6] tensor of multilinear rank (2, 2, 2). Its CP rank is at most 3.
  Rng rng(1);
  Tensor table = randn({2, 2, 2}, rng);
  table = mode_product(table, randn({rows, 2}, rng), 0);
  table = mode_product(table, randn({columns, 2}, rng), 1);
  table = mode_product(table, randn({width, 2}, rng), 2);
  std::cout << "the table has " << table.size() << " numbers\n\n";

  // Small starting values keep the factors from running off where no cell holds them.
  const double cp =
      error_on_unseen_cells(CpLayer({rows, columns}, width, 3, rng, 0.05), table, rng);
  const double tucker =
      error_on_unseen_cells(TuckerLayer({rows, columns}, width, {2, 2}, 2, rng, 0.05), table, rng);
  return cp < 0.05 && tucker < 0.05 ? 0 : 1;
}
