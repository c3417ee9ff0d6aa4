// The fused kernels against the composed ops, which run with the reference kernels and in f64.
#include <cmath>

#include "backend/kernels.hpp"
#include "polyad/autograd.hpp"

using namespace polyad;
using namespace polyad::testing;

namespace {

using Inputs = std::vector<Tensor>;

void check(const Function& function, const Inputs& inputs) {
  check_against_plain(function, inputs, "cpu");
}

// Also the gradient of the gradients, for which a fused op goes through its composed form.
void check_twice(const Function& function, const Inputs& inputs) {
  check(function, inputs);
  const auto penalty = [&](const Inputs& in) {
    Tensor total = zeros({}, in[0].dtype());
    for (const Tensor& gradient : grad(sum(sin(function(in))), in))
      total = total + sum(square(gradient));
    return total;
  };
  const Inputs expected = result_and_gradients(penalty, inputs, DType::f64);
  const Inputs actual = result_and_gradients(penalty, inputs, DType::f32);
  for (std::size_t i = 0; i < expected.size(); ++i)
    CHECK(relative_error(actual[i], expected[i]) < 1e-3);
}

// All of a recurrent op's results in one tensor.
Tensor unrolled(const Inputs& in) {
  const bool is_lstm = in.size() == 7;
  const RecurrentResult result = (is_lstm ? lstm : gru)(in[0], {in[1], in[2], in[3], in[4]},
                                                        {in[5], is_lstm ? in[6] : Tensor()});
  const Tensor last =
      stack({result.state.hidden, is_lstm ? result.state.cell : result.state.hidden}, 1);
  return concatenate({result.outputs, last}, 1);
}

Inputs recurrent_inputs(std::int64_t gates, std::int64_t batch, std::int64_t steps,
                        std::int64_t hidden, Rng& rng) {
  Inputs in{randn({batch, steps, 3}, rng),
            0.5 * randn({3, gates * hidden}, rng),
            randn({hidden, gates * hidden}, rng) / std::sqrt(hidden),
            0.5 * randn({gates * hidden}, rng),
            0.5 * randn({gates * hidden}, rng),
            randn({batch, hidden}, rng)};
  if (gates == 4) in.push_back(randn({batch, hidden}, rng));
  return in;
}

}  // namespace

TEST_CASE("The fused softmax and cross-entropy match the composed ones", "[kernels]") {
  Rng rng(21);
  for (const Shape& shape : {Shape{3, 2}, Shape{5, 16}, Shape{2, 130, 67}, Shape{2, 2100}}) {
    INFO(to_string(shape));
    const Tensor x = 3 * randn(shape, rng);
    check([](const Inputs& in) { return softmax(in[0]); }, {x});
    check([](const Inputs& in) { return log_softmax(in[0]); }, {x});

    // Weights of 1 change nothing, but lead to the form with one-hot targets.
    const Tensor classes = argmax(randn(shape, rng), -1);
    for (const Reduction reduction : {Reduction::mean, Reduction::none, Reduction::batch_mean}) {
      const auto loss = [&](const Tensor& weights) {
        const CrossEntropyOptions options{reduction, weights, 1};
        return result_and_gradients(
            [&](const Inputs& in) { return cross_entropy(in[0], classes, options); }, {x},
            DType::f32);
      };
      for (const int i : {0, 1})
        CHECK(relative_error(loss({})[i], loss(ones({shape[-1]}))[i]) < 1e-6);
    }
  }
  check_twice([](const Inputs& in) { return softmax(in[0]) + log_softmax(in[0]); },
              {randn({4, 5}, rng)});
}

TEST_CASE("The fused softmax treats infinities and NaN as the composed one does", "[kernels]") {
  const Tensor x = tensor({5, 3}, {-HUGE_VAL, 0, 1, -HUGE_VAL, -HUGE_VAL, -HUGE_VAL, HUGE_VAL, 0, 1,
                                   1, NAN, 2, -3e38, 0, 1e30});
  const auto values = [&](const std::string& kernels) {
    const RuntimeScope scope(kernels, 1);
    return concatenate({softmax(x), log_softmax(x)}, 0).to_vector();
  };
  const std::vector<double> expected = values("reference");
  for (const std::string& kernels : fast_kernels()) {
    const std::vector<double> actual = values(kernels);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      INFO(kernels << ", element " << i << ": " << actual[i] << " and " << expected[i]);
      CHECK((std::isnan(expected[i]) ? std::isnan(actual[i]) : actual[i] == Approx(expected[i])));
    }
  }
}

TEST_CASE("The fused norms match the composed ones", "[kernels]") {
  Rng rng(22);
  const auto inputs = [&](const Shape& shape) {
    return Inputs{2 + randn(shape, rng), 1 + rand({shape[-1]}, rng), randn({shape[-1]}, rng)};
  };
  const auto layer = [](const Inputs& in) {
    return layer_norm(in[0], in[1], in[2]) + 2 * rms_norm(in[0], in[1]);
  };
  const auto grouped = [](const Inputs& in) { return group_norm(in[0], 3, in[1], in[2]); };
  for (const Shape& shape : {Shape{4, 12}, Shape{2, 5, 3, 6}, Shape{20, 41, 48}, Shape{1, 3, 1110},
                             Shape{3, 70, 9}, Shape{2, 5600, 24}}) {
    INFO(to_string(shape));
    check(layer, inputs(shape));
    check(grouped, inputs(shape));
  }
  check([](const Inputs& in) { return layer_norm(in[0]) + group_norm(in[0], 1); },
        {randn({3, 4, 9}, rng)});
  check_twice(layer, inputs({3, 7}));
  check_twice([](const Inputs& in) { return layer_norm(in[0], {}, in[1]); },
              {randn({2, 3, 4}, rng), randn({3, 4}, rng)});
  check_twice(grouped, inputs({2, 4, 6}));
  // One operand may be computed from another.
  check_twice([](const Inputs& in) { return layer_norm(in[0], mean(in[0], 0), mean(in[0], 0)); },
              {randn({3, 7}, rng)});

  const Tensor noise = randn({2, 50, 12}, rng), far = noise + 1000;
  CHECK(relative_error(layer_norm(far), layer_norm(noise)) < 1e-3);
  CHECK(relative_error(group_norm(far, 4), group_norm(noise, 4)) < 1e-3);
}

TEST_CASE("Fused attention matches the composed one", "[kernels]") {
  Rng rng(23);
  struct Sizes {
    std::int64_t batch, queries, keys, width, out;
  };
  for (const Sizes& n : {Sizes{2, 3, 5, 4, 2}, Sizes{2, 70, 41, 9, 17}, Sizes{1, 100, 260, 3, 4}}) {
    // The keys and the values are shared by the heads.
    const Inputs inputs{randn({n.batch, n.batch, n.queries, n.width}, rng),
                        randn({n.batch, 1, n.keys, n.width}, rng),
                        randn({n.batch, 1, n.keys, n.out}, rng)};
    const Tensor mask = rand({n.batch, 1, 1, n.keys}, rng) < 0.7,
                 bias = randn({n.queries, n.keys}, rng);
    const Tensor blind_queries = reshape(arange(n.queries) > 0, {n.queries, 1});
    for (const bool causal : {false, true}) {
      for (const Tensor& seen : {Tensor(), mask, blind_queries}) {
        INFO(n.queries << " queries, causal " << causal << ", mask "
                       << (seen.defined() ? to_string(seen.shape()) : ""));
        const auto attend = [&](const Inputs& in) {
          const Tensor added = seen.defined() && causal ? cast(bias, in[0].dtype()) : Tensor();
          return attention(in[0], in[1], in[2], {causal, seen, added});
        };
        n.queries < 10 ? check_twice(attend, inputs) : check(attend, inputs);
      }
    }
  }
  check_twice(
      [](const Inputs& in) {
        return attention(in[0], in[0], in[0], {.bias = in[1], .scale = -0.5});
      },
      {randn({4, 3}, rng), randn({4}, rng)});
}

TEST_CASE("The fused LSTM and GRU match the composed ones", "[kernels]") {
  Rng rng(24);
  for (const std::int64_t gates : {4, 3}) {
    INFO(gates << " gates");
    check_twice(unrolled, recurrent_inputs(gates, 2, 3, 5, rng));
    check(unrolled, recurrent_inputs(gates, 1, 1, 16, rng));
    check(unrolled, recurrent_inputs(gates, 50, 3, 40, rng));  // Several bands and slices.
    check(unrolled, recurrent_inputs(gates, 2, 2, 260, rng));  // A long depth.
  }
}
