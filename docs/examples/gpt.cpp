// A small GPT learns a text, one byte at a time, and then continues its beginning.
//
//   gpt [TEXT_FILE [STEPS]]
#include <polyad/files.hpp>
#include <polyad/polyad.hpp>

#include <algorithm>
#include <iostream>

using namespace polyad;

constexpr std::int64_t width = 64, context = 32, batch = 16;

struct Block : Layer {
  explicit Block(Rng& rng) {
    look.add(LayerNorm(width)).add(MultiHeadAttention(width, 4, rng, Attends::earlier));
    think.add(LayerNorm(width)).add(Linear(width, 4 * width, rng));
    think.add(Lambda(gelu_tanh)).add(Linear(4 * width, width, rng));
  }
  Tensor forward(const Tensor& x) const override {
    const Tensor seen = x + look(x);
    return seen + think(seen);
  }
  Sequential& look = add_module("look", Sequential());
  Sequential& think = add_module("think", Sequential());
};

// bytes [batch, time] -> logits [batch, time, 256] of the byte that follows each
struct Gpt : Layer {
  explicit Gpt(Rng& rng)
      : bytes(add_module("bytes", Embedding(256, width, rng, 0.1))),
        places(add_module("places", Embedding(context, width, rng, 0.1))) {
    body.add(Block(rng)).add(Block(rng)).add(LayerNorm(width)).add(Linear(width, 256, rng));
  }
  Tensor forward(const Tensor& x) const override {
    return body(bytes(x) + places(arange(x.shape()[1], DType::i32)));
  }
  Embedding &bytes, &places;
  Sequential& body = add_module("body", Sequential());
};

int main(int count, char** arguments) try {
  const std::string text =
      count > 1
          ? std::string(read_file(arguments[1]).view)
          : "A tensor is a table with many sides. Cut it along one side, and you have a stack "
            "of matrices. Write it as a sum of outer products, and a few short vectors hold "
            "what took a million numbers. That is the polyadic decomposition.";
  const std::int64_t steps = count > 2 ? std::stoll(arguments[2]) : 200;
  std::vector<std::int32_t> codes;
  for (const char byte : text) codes.push_back(static_cast<unsigned char>(byte));
  const Tensor all = tensor({std::ssize(codes)}, codes);

  Rng rng(1);
  const Gpt gpt(rng);
  Adam adam({});
  for (const Tensor& parameter : gpt.parameters())
    adam.add_parameters({parameter}, {.weight_decay = parameter.rank() > 1 ? 0.1 : 0});
  const RateSchedule schedule{.rate = 5e-3, .steps = steps, .warmup_steps = steps / 10};
  for (std::int64_t step = 0; step < steps; ++step) {
    const Tensor starts =
        rand({batch, 1}, rng, DType::f64) * static_cast<double>(all.size() - context);
    const Tensor places = cast(starts, DType::i32) + arange(context, DType::i32);
    const Tensor loss = cross_entropy(gpt(gather(all, places)), gather(all, places + 1));
    loss.backward();
    clip_grad_norm(gpt.parameters(), 1);
    adam.set_learning_rate(schedule(step));
    adam.step();
    if (5 * (step + 1) % steps < 5) std::cout << "step " << step + 1 << ": " << loss.item() << '\n';
  }

  const NoGrad no_grad;
  Tensor written = slice(all, 0, 0, context);
  while (written.size() < std::min<std::int64_t>(all.size(), 300)) {
    const Tensor logits = gpt(reshape(slice(written, 0, -context), {1, context}));
    written = concatenate({written, reshape(argmax(slice(logits, 1, -1)), {1})}, 0);
  }
  const auto continued = written.values<std::int32_t>();
  std::cout << std::string(continued.begin(), continued.end()) << '\n';
  return count > 1 || std::ranges::equal(continued, codes) ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
