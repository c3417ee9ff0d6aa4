// Layers that load PyTorch's weights give its results. tools/bench/peer_cases.py recorded both.
#include "polyad/pytorch.hpp"

#include "polyad/model_file.hpp"
#include "support/devices.hpp"
#include "support/files.hpp"
#include "support/rejection.hpp"
#include "support/tensors.hpp"
#include "testing.hpp"

namespace polyad::testing {
namespace {

NamedTensors stored(const std::string& path) {
  NamedTensors found;
  for (const auto& [name, values] :
       read_model_file(source_path("tests/nn/pytorch_layers.safetensors")).tensors) {
    if (name.starts_with(path + '.')) found[name.substr(path.size() + 1)] = values;
  }
  return found;
}

double error_after_loading(Layer& layer, const std::string& name,
                           const PyTorchOptions& options = {}) {
  load_pytorch_state(layer, stored(name + ".state"), options);
  layer.set_training(false);
  return relative_error(layer(stored(name).at("x")), stored(name).at("y"));
}

template <class Flatten>
Sequential classifier(Flatten flatten, std::int64_t classes = 5) {
  Rng rng;
  Sequential net;
  net.add(Conv2d(2, 4, 3, rng, {.padding = 1}))
      .add(BatchNorm(4, {.activation = Activation::relu()}));
  net.add(Conv2d(4, 2, 1, rng, {.groups = 2}))
      .add(MaxPool2d(2))
      .add(std::move(flatten))
      .add(Dropout(0.5, rng));
  net.add(Linear(12, 5, rng, Activation::relu())).add(Linear(5, classes, rng));
  net.add(LayerNorm(classes)).add(RmsNorm(classes));
  return net;
}

TEST_CASE("chains load by their order, with square weights and flat pictures", "[nn]") {
  ON_EACH_DEVICE;
  Rng rng;
  Sequential net = classifier(Reshape({-1})), decoder, line;
  CHECK(error_after_loading(net, "classifier") < 1e-5);
  decoder.add(Linear(3, 24, rng)).add(BatchNorm(24)).add(Reshape({2, 3, 4}));
  decoder.add(ConvTranspose2d(4, 4, 3, rng, {.stride = 2, .groups = 2}))
      .add(GroupNorm(2, 4))
      .add(Upsample(2));
  CHECK(error_after_loading(decoder, "decoder") < 1e-5);
  line.add(Conv1d(3, 3, 3, rng, {.stride = 2, .padding = 2, .dilation = 2}));
  CHECK(error_after_loading(line, "line") < 1e-5);
}

TEST_CASE("a picture that may have been flattened by hand is asked about", "[nn]") {
  Sequential plain = classifier(Lambda([](const Tensor& x) { return reshape(x, {-1, 12}); }));
  CHECK_REJECTS(error_after_loading(plain, "classifier"), "{\"6\", 2}", "flat_inputs");
  CHECK(error_after_loading(plain, "classifier", {.flat_inputs = {{"6", 2}}}) < 1e-5);
  Sequential permuted = classifier(Lambda([](const Tensor& x) {
    return reshape(permute(x, {0, 3, 1, 2}), {-1, 12});
  }));
  CHECK(error_after_loading(permuted, "classifier", {.flat_inputs = {{"6", 1}}}) < 1e-5);
}

// The same tensors, as PyTorch would have them for Linear and Conv2d layers.
NamedTensors as_theirs(const Module& module) {
  NamedTensors state;
  for (const auto& [name, values] : module.state())
    state[name] = values.rank() == 4   ? permute(values, {3, 2, 0, 1})
                  : values.rank() == 2 ? transpose(values)
                                       : values.clone();
  return state;
}

TEST_CASE("only a Sequential is taken as proof of a flat picture", "[nn]") {
  struct Parts : Layer {
    Tensor forward(const Tensor& x) const override { return x; }
    using Module::add_module;
  };
  Rng rng;
  Parts encoder;
  encoder.add_module("body", Sequential()).add(Conv2d(3, 4, 1, rng)).add(Reshape({-1}));
  encoder.add_module("mean", Linear(16, 5, rng));
  encoder.add_module("spread", Linear(16, 5, rng));
  encoder.add_module("later", Linear(5, 2, rng));
  CHECK_REJECTS(load_pytorch_state(encoder, as_theirs(encoder)), "'mean' may read",
                "'spread' may read");
  CHECK_REJECTS(load_pytorch_state(encoder, as_theirs(encoder), {.flat_inputs = {{"body", 4}}}),
                "'body'", "no Linear");
  load_pytorch_state(encoder, as_theirs(encoder), {.flat_inputs = {{"mean", 4}, {"spread", 4}}});

  // A block of one's own may change the channels after its last convolution.
  Parts block;
  block.add_module("conv", Conv2d(4, 4, 1, rng));
  Sequential dense, colour;
  dense.add(std::move(block)).add(AvgPool2d(4)).add(Reshape({-1})).add(Linear(8, 5, rng));
  CHECK_REJECTS(load_pytorch_state(dense, as_theirs(dense)), "'3' may read");
  colour.add(Reshape({-1})).add(Linear(48, 5, rng));
  CHECK_REJECTS(load_pytorch_state(colour, as_theirs(colour)), "{\"1\", 3}");
}

TEST_CASE("a recurrent layer's flat input moves only its first input weights", "[nn]") {
  Rng rng;
  Gru plain(4, 3, rng, {.layers = 2, .bias = Bias::none}),
      flat(4, 3, rng, {.layers = 2, .bias = Bias::none});
  load_pytorch_state(plain, stored("gru.state"));
  load_pytorch_state(flat, stored("gru.state"), {.flat_inputs = {{"", 2}}});
  const Tensor x = randn({2, 3, 4}, rng);
  CHECK(relative_error(flat(gather(x, tensor({4}, {0, 2, 1, 3}, DType::i32), 2)), plain(x)) < 1e-6);
}

TEST_CASE("a subclass's own parameter stays as it is, and ignored layers need no partner", "[nn]") {
  struct Adapted : Linear {
    using Linear::Linear;
    Tensor delta = add_parameter("delta", zeros({2, 2}));
  };
  Rng rng;
  Sequential net;
  net.add(Adapted(2, 2, rng, {}, Bias::none));
  const Tensor given = tensor({2, 2}, {1, 2, 3, 4});
  load_pytorch_state(net, {{"1.weight", given}, {"1.delta", given}, {"3.weight", given}},
                     {.ignored = {"3"}});
  CHECK(identical(net.state().at("0.delta"), given));
  CHECK(identical(net.state().at("0.weight"), transpose(given)));
}

TEST_CASE("recurrent layers and attention give PyTorch's results", "[nn]") {
  ON_EACH_DEVICE;
  Rng rng;
  Gru gru(4, 3, rng, {.layers = 2, .bias = Bias::none});
  CHECK(error_after_loading(gru, "gru") < 1e-5);

  Lstm lstm(4, 3, rng, {.layers = 2, .bidirectional = true});
  load_pytorch_state(lstm, stored("lstm.state"));
  NamedTensors given = stored("lstm");
  const auto [outputs, last] = lstm.run(given.at("x"), {given.at("hidden"), given.at("cell")});
  CHECK(relative_error(outputs, given.at("y")) < 1e-5);
  CHECK(relative_error(stack({last.hidden, last.cell}), given.at("last")) < 1e-5);
  CHECK(lstm.description() == "4 -> 3, 2 layers, bidirectional");

  MultiHeadAttention causal(4, 2, rng, Attends::earlier), across(4, 2, rng);
  CHECK(error_after_loading(causal, "attention") < 1e-5);
  across.load_state(causal.state());
  given = stored("attention");
  const Tensor seen = reshape(given.at("seen"), {2, 1, 1, 5});
  CHECK(relative_error(across.attend(given.at("x"), given.at("context"), {.mask = seen}),
                       given.at("across")) < 1e-5);
  CHECK_REJECTS(
      across.attend(given.at("x"), given.at("context"), {.mask = reshape(seen, {2, 1, 5})}),
      "mask");
}

TEST_CASE("names can be changed or left out, and every mismatch is listed", "[nn]") {
  Sequential net = classifier(Reshape({-1}), 7);
  const Tensor before = net.state().at("0.weight").clone();
  CHECK_REJECTS(load_pytorch_state(net, stored("classifier.state")),
                "'9.weight' has shape [5, 5], not [7, 5]", "'11.weight'");
  CHECK_REJECTS(load_pytorch_state(net, stored("classifier.state"), {.names = {{"head", "9"}}}),
                "'head'");
  CHECK(identical(net.state().at("0.weight"), before));

  const Tensor head = net.state().at("7.weight").clone();
  load_pytorch_state(
      net, stored("classifier"),
      {.names = {{"", "state"}}, .ignored = {"x", "y", "state.9", "state.10", "state.11"}});
  CHECK(identical(net.state().at("0.bias"), stored("classifier.state").at("0.bias")));
  CHECK(identical(net.state().at("7.weight"), head));
}

TEST_CASE("a shared layer needs to be in the file only once", "[nn]") {
  Rng rng;
  const auto shared = std::make_shared<Linear>(2, 2, rng, Activation{}, Bias::none);
  Sequential net;
  net.add(shared).add(shared);
  load_pytorch_state(net, {{"1.weight", tensor({2, 2}, {1, 2, 3, 4})}});
  CHECK(shared->state().at("weight").to_vector() == std::vector<double>{1, 3, 2, 4});
}

}  // namespace
}  // namespace polyad::testing
