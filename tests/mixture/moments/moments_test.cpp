#include "polyad/moments.hpp"

#include "mixture/helpers.hpp"
#include "polyad/autograd.hpp"
#include "polyad/inspect.hpp"
#include "polyad/json.hpp"
#include "support/files.hpp"
#include "support/public_data.hpp"

using namespace polyad;
using namespace polyad::testing;

namespace {

Tensor normals(const Shape& shape, Rng& rng) { return 0.6 * randn(shape, rng, DType::f64); }

// Rows, weights, means and, unless their rank is 0, covariances. Those need not be definite.
std::vector<Tensor> random_inputs(int covariance_rank, std::int64_t rows, Rng& rng) {
  std::vector<Tensor> inputs{normals({rows, 3}, rng), normals({2}, rng), normals({2, 3}, rng)};
  const Shape shapes[] = {{}, {2}, {2, 3}, {2, 3, 3}};
  if (covariance_rank > 0) inputs.push_back(normals(shapes[covariance_rank], rng));
  return inputs;
}

MixtureParameters mixture_in(const std::vector<Tensor>& inputs) {
  return {inputs[1], inputs[2], inputs.size() > 3 ? inputs[3] : Tensor()};
}

double squared_norm(const Tensor& x) { return inner(x, x).item(); }

Tensor appended(const Tensor& x, int axis, double value) {
  Shape shape = x.shape();
  shape[axis] = 1;
  return concatenate({x, full(shape, value, DType::f64)}, axis);
}

// With the constant written out, and a zero row and column in each covariance.
MixtureParameters augmented(const MixtureParameters& mixture, double constant) {
  MixtureParameters result{mixture.weights, appended(mixture.means, 1, constant)};
  if (!mixture.covariances.defined()) return result;
  Tensor dense = mixture.covariances;
  if (dense.rank() < 3) dense = reshape(dense, {2, -1, 1}) * eye(3, DType::f64);
  result.covariances = appended(appended(dense, 1, 0), 2, 0);
  return result;
}

Tensor tensor_of(const Json& nested) {
  Shape shape;
  std::vector<const Json*> level{&nested};
  while (level.front()->type() == Json::Type::array) {
    shape.push_back(std::ssize(level.front()->items()));
    std::vector<const Json*> next;
    for (const Json* list : level) {
      for (const Json& item : list->items()) next.push_back(&item);
    }
    level = next;
  }
  std::vector<double> values;
  for (const Json* item : level) values.push_back(item->as_number());
  return tensor(shape, std::span<const double>(values));
}

}  // namespace

TEST_CASE("Explicit moments have their textbook values", "[moments]") {
  const Tensor mean = reals({2}, {2, -1});
  const Tensor covariance = reals({2, 2}, {3, 0.5, 0.5, 1});
  CHECK(outer_power(mean, 3).at({0, 1, 0}) == -4);
  CHECK(symmetrize(outer(mean, covariance)).at({0, 0, 1}) == Approx((2 * 2 * 0.5 - 3) / 3));
  CHECK(gaussian_moment(mean, covariance, 4).at({0, 0, 0, 0}) == Approx(16 + 6 * 4 * 3 + 3 * 9));
  // Isserlis: E[x^2 y^2] = S_xx S_yy + 2 S_xy^2.
  CHECK(gaussian_moment(0 * mean, covariance, 4).at({0, 1, 0, 1}) == Approx(3.5));
  CHECK(empirical_moment(covariance, 2).at({0, 1}) == Approx(1));
}

TEST_CASE("The implicit objective is the distance between explicit tensors", "[moments]") {
  Rng rng(1);
  for (int order = 1; order <= 6; ++order) {
    for (int rank = 0; rank <= 3; ++rank) {
      for (const double constant : {0.0, 0.7}) {
        INFO("order " << order << ", covariances of rank " << rank << ", constant " << constant);
        const std::vector<Tensor> inputs = random_inputs(rank, 7, rng);
        const MixtureParameters mixture = mixture_in(inputs);
        const MomentOptions options{order, constant};
        const Tensor data = empirical_moment(appended(inputs[0], 1, constant), order);
        const double distance =
            squared_norm(data - mixture_moment(augmented(mixture, constant), order));
        const auto expected = Approx(distance - squared_norm(data)).epsilon(1e-11);
        CHECK(moment_objective(inputs[0], mixture, options).item() == expected);
        CHECK(MomentObjective(inputs[0], options)(mixture).item() == expected);
        CHECK(moment_norm_squared(inputs[0], options) == Approx(squared_norm(data)).epsilon(1e-11));
      }
    }
  }
}

TEST_CASE("The debiased objective matches its explicit tensor", "[moments]") {
  Rng rng(2);
  for (int order = 1; order <= 6; ++order) {
    for (const Shape& shape : {Shape{}, Shape{3}, Shape{3, 3}}) {
      const std::vector<Tensor> in = random_inputs(0, 4, rng);
      const Tensor known = normals(shape, rng);
      const Tensor dense = shape.rank() == 2 ? known : known * eye(3, DType::f64);
      const Tensor data = mixture_moment(
          {full({4}, 0.25, DType::f64), in[0], broadcast_to(-dense, {4, 3, 3})}, order);
      const double distance = squared_norm(data - mixture_moment(mixture_in(in), order));
      CHECK(debiased_moment_objective(in[0], in[1], in[2], known, {order}).item() ==
            Approx(distance - squared_norm(data)).epsilon(1e-11));
      const auto function = [&] {
        return debiased_moment_objective(in[0], in[1], in[2], known, {order, 0.7});
      };
      CHECK(check_gradients({in[0], in[1], in[2], known}, function).error < 1e-6);
    }
  }
}

TEST_CASE("The objective's gradients match finite differences", "[moments]") {
  Rng rng(3);
  for (const int order : {1, 2, 3, 4, 5, 6, 15}) {
    for (int rank = 0; rank <= 3; ++rank) {
      INFO("order " << order << ", covariances of rank " << rank);
      const std::vector<Tensor> inputs = random_inputs(rank, 7, rng);
      const MomentObjective prepared(inputs[0], {order, 0.7});
      const auto direct = [&] {
        return 3 * moment_objective(inputs[0], mixture_in(inputs), {order, 0.7});
      };
      CHECK(check_gradients(inputs, direct).error < 1e-6);
      CHECK(check_gradients(inputs, [&] { return prepared(mixture_in(inputs)); }).error < 1e-6);
    }
  }
}

TEST_CASE("Order 30 in 40 dimensions has its closed form", "[moments]") {
  // For N(0, v I): <x^d, T> = (d - 1)!! (v |x|^2)^(d/2), and <T, T> = (d - 1)!! v^d E[chi_n^d].
  constexpr int order = 30, size = 40;
  constexpr double variance = 0.03;
  Rng rng(4);
  const Tensor row = randn({1, size}, rng, DType::f64) * 0.2;
  double data_term = 1, model_term = 1;
  for (int k = 0; k < order / 2; ++k) {
    data_term *= (2 * k + 1) * variance * squared_norm(row);
    model_term *= (2 * k + 1) * variance * variance * (size + 2 * k);
  }
  const Tensor dense = reshape(variance * eye(size, DType::f64), {1, size, size});
  for (const Tensor& covariances : {reals({1}, {variance}), dense}) {
    const MixtureParameters mixture{reals({1}, {1}), 0 * row, covariances};
    CHECK(moment_objective(row, mixture, {order}).item() ==
          Approx(model_term - 2 * data_term).epsilon(1e-11));
  }
}

TEST_CASE("Minibatches average to the whole objective, and f32 is close to f64", "[moments]") {
  Rng rng(5);
  std::vector<Tensor> inputs = random_inputs(2, 1500, rng);
  const Tensor rows = inputs[0].set_requires_grad();
  const Tensor whole = moment_objective(rows, mixture_in(inputs), {4, 1});
  whole.backward();
  const Tensor gradient = rows.grad();
  inputs[0].clear_grad();
  Tensor average = zeros({}, DType::f64);
  for (int part = 0; part < 10; ++part) {
    average = average + moment_objective(chunk(rows, part, 10, 0), mixture_in(inputs), {4, 1}) / 10;
  }
  average.backward();
  CHECK(average.item() == Approx(whole.item()).epsilon(1e-12));
  CHECK(relative_error(rows.grad(), gradient) < 1e-12);

  for (Tensor& input : inputs) input = cast(input.detach(), DType::f32).set_requires_grad();
  const Tensor narrow = moment_objective(inputs[0], mixture_in(inputs), {4, 1});
  narrow.backward();
  CHECK(narrow.dtype() == DType::f32);
  CHECK(narrow.item() == Approx(whole.item()).epsilon(1e-5));
  CHECK(relative_error(inputs[0].grad(), gradient) < 1e-5);
}

TEST_CASE("Augmentation tells apart what one moment cannot, and the scale is recovered",
          "[moments]") {
  Rng rng(6);
  const std::vector<Tensor> inputs = random_inputs(2, 5, rng);
  const MixtureParameters truth = mixture_in(inputs);
  const Tensor scales = reals({2, 1}, {1.3, 0.8});
  MixtureParameters scaled{truth.weights * pow(reshape(scales, {2}), -3), truth.means * scales,
                           truth.covariances * square(scales)};
  const auto gap = [&](double constant) {
    return std::abs((moment_objective(inputs[0], scaled, {3, constant}) -
                     moment_objective(inputs[0], truth, {3, constant}))
                        .item());
  };
  CHECK(gap(0) < 1e-12);
  CHECK(gap(1) > 1e-2);
  scaled.means = concatenate({scaled.means, 0.5 * scales}, 1);
  const MixtureParameters recovered = recover_scale(scaled, {3, 0.5});
  CHECK(relative_error(recovered.weights, truth.weights) < 1e-12);
  CHECK(relative_error(recovered.means, truth.means) < 1e-12);
  CHECK(relative_error(recovered.covariances, truth.covariances) < 1e-12);
}

TEST_CASE("A wrong call of the objective names the fault", "[moments]") {
  Rng rng(7);
  const std::vector<Tensor> in = random_inputs(0, 5, rng);
  CHECK_REJECTS(moment_objective(in[0], {in[1], normals({2, 4}, rng)}), "[2, 4]", "[k, 3]");
  CHECK_REJECTS(moment_objective(in[0], {in[1], in[2], normals({3, 3}, rng)}), "[3, 3]",
                "[2, 3, 3]");
  CHECK_REJECTS(moment_objective(in[0], mixture_in(in), {0}), "order", "0");
  CHECK_REJECTS(moment_objective(in[0] * NAN, mixture_in(in)), "NaN");
  CHECK_REJECTS(moment_objective(in[1], mixture_in(in)), "[count, n]");
  CHECK_REJECTS(debiased_moment_objective(in[0], in[1], in[2], in[1]), "known covariance", "[2]");
  CHECK_REJECTS(symmetrize(in[0]), "[5, 3]");
}

TEST_CASE("The objective matches the published reference values", "[moments][public]") {
  NEEDS_PUBLIC_DATA();
  const Json file = Json::parse(file_bytes(public_data("moment-values.json")));
  for (const Json& problem : file.at("cases").items()) {
    const std::string& kind = problem.at("kind").as_string();
    std::vector<std::string> names{"weights", "means"};
    if (kind != "debiased") names.emplace_back(kind == "full" ? "covariances" : "variances");
    for (const Json& record : problem.at("orders").items()) {
      const MomentOptions options{int(record.at("d").as_integer()),
                                  problem.at("omega").as_number()};
      INFO(problem.at("name").as_string() << ", order " << options.order);
      std::vector<Tensor> in{tensor_of(problem.at("X"))};
      for (const auto& name : names) in.push_back(tensor_of(problem.at(name)).set_requires_grad());
      const Tensor value =
          kind == "debiased"
              ? debiased_moment_objective(in[0], in[1], in[2],
                                          tensor_of(problem.at("common_covariance")), options)
              : moment_objective(in[0], mixture_in(in), options);
      value.backward();
      const double scale = record.at("data_norm2").as_number() + record.at("distance2").as_number();
      CHECK(std::abs(value.item() - record.at("objective").as_number()) < 1e-11 * scale);
      for (std::size_t i = 0; i < names.size(); ++i) {
        CHECK(relative_error(in[i + 1].grad(), tensor_of(record.at("grad_" + names[i]))) < 1e-11);
      }
    }
  }
}
