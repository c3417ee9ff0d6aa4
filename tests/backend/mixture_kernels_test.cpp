#include "backend/mixture_kernels.hpp"

#include "backend/kernels.hpp"

using namespace polyad;
using namespace polyad::testing;

namespace {

struct Sizes {
  Index components, columns, width;
  double active_fraction;  // Of the rows that have a weight.
};

// What every kernel gives for the same seeded inputs.
template <class T>
std::vector<std::vector<double>> outputs(const Sizes& sizes) {
  const auto [count, size, width, active_fraction] = sizes;
  Rng rng(7);
  const auto normals = [&](Index length) {
    std::vector<T> values(length);
    for (T& value : values) value = static_cast<float>(rng.normal());
    return values;
  };
  const std::vector<T> data = normals(size * width);
  const std::vector<T> factors = normals(2 * count * size);
  std::vector<T> lower = normals(size * size);
  for (Index i = 0; i < size * size; ++i) lower[i] *= i % size <= i / size ? 1 : 0;
  std::vector<T> weights(width);
  for (T& weight : weights) weight = rng.uniform() < active_fraction ? float(rng.uniform()) : 0;
  const Lines<const T> x{data.data(), size, width};

  std::vector<std::vector<double>> all;
  const auto keep = [&](const auto& values) { all.emplace_back(values.begin(), values.end()); };
  std::vector<T> lines(count * width), row(width), squares(data.size());
  const Lines<T> out{lines.data(), count, width};
  product_kernels<T>().square(x, squares.data());
  keep(squares);
  product_kernels<T>().weigh(weights.data(), x, squares.data());
  keep(squares);
  product_kernels<T>().combine(factors.data(), x, out);
  keep(lines);
  std::vector<double> sums(count * size, 1.0);
  product_kernels<T>().correlate({lines.data(), count, width}, x, sums.data());
  keep(sums);
  std::vector<double> square_sums(count * size, 1.0);
  em_kernels<T>().diagonal_statistics({lines.data(), count, width}, x, sums.data(),
                                      square_sums.data(), squares.data());
  keep(sums);
  keep(square_sums);
  for (T& weight : lines) weight = rng.uniform() < active_fraction ? weight : 0;
  em_kernels<T>().diagonal_statistics({lines.data(), count, width}, x, sums.data(),
                                      square_sums.data(), nullptr);
  keep(sums);
  keep(square_sums);
  em_kernels<T>().diagonal_distances(factors.data(), x, out);
  keep(lines);
  em_kernels<T>().whitened_distance(lower.data(), factors.data(), x, row.data());
  keep(row);

  std::ranges::copy(normals(count * width), lines.begin());
  for (T& distance : lines) distance *= 8 * distance;
  std::vector<T> tails = lines, precisions(lines.size());
  em_kernels<T>().heavy_tails(4, 9, factors.data(), {tails.data(), count, width},
                              precisions.data());
  keep(tails);
  keep(precisions);
  std::vector<double> counts(count, 1.0);
  em_kernels<T>().responsibilities(factors.data(), weights.data(), out, row.data(), counts.data());
  keep(lines);
  keep(row);
  keep(counts);

  const Index stride = (size + scatter_unit - 1) / scatter_unit * scatter_unit;
  std::vector<T> scratch(std::max(scatter_batch + scatter_unit, 2 * width) * stride);
  std::vector<double> first(size, 1.0), second(size * stride, 1.0);
  em_kernels<T>().scatter(
      {x, factors.data(), weights.data(), stride, scratch.data(), first.data(), second.data()});
  for (Index i = 0; i < size * stride; ++i) second[i] *= i % stride <= i / stride ? 1 : 0;
  keep(first);
  keep(second);

  for (const int order : {1, 2, 3, 4, 7}) {
    std::vector<T> a = normals(count * width), b = normals(count * width);
    std::vector<double> totals(2 * count, 10.0);
    moment_kernels<T>().recurrence({order,
                                    {a.data(), count, width},
                                    count % 2 == 0 ? b.data() : nullptr,
                                    0.5,
                                    factors.data(),
                                    weights.data(),
                                    totals.data()});
    keep(a);
    keep(b);
    keep(totals);
  }
  return all;
}

}  // namespace

TEST_CASE("Every fast mixture kernel matches its plain twin", "[mixture]") {
  std::vector<Sizes> cases = {
      {1, 1, 32, 1}, {5, 131, 64, 0.3}, {2, 40, 288, 0.4}, {3, 17, 288, 0}, {41, 61, 96, 0.03}};
  Rng rng(1);
  for (int i = 0; i < 20; ++i) {
    cases.push_back({1 + rng.below(13), 1 + rng.below(30), line_unit * (1 + rng.below(9)),
                     i % 2 == 0 ? 1 : 0.05});
  }
  for (const Sizes& sizes : cases) {
    const RuntimeScope plain("reference", 1);
    const auto expected = outputs<double>(sizes);
    for (const std::string& name : available_kernels()) {
      use_kernels(name);
      const auto in_f64 = outputs<double>(sizes);
      const auto in_f32 = outputs<float>(sizes);
      for (std::size_t i = 0; i < expected.size(); ++i) {
        INFO(name << ", output " << i << ", " << sizes.components << " x " << sizes.columns << " x "
                  << sizes.width);
        CHECK(relative_error(in_f64[i], expected[i]) < 1e-13);
        CHECK(relative_error(in_f32[i], expected[i]) < 1e-5);
      }
    }
  }
}
