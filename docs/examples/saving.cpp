// Saves a network of one's own with its optimizer, and resumes the training exactly.
#include <polyad/polyad.hpp>

#include <iostream>

using namespace polyad;

// Reads a sequence [batch, time, 1], and predicts its sum.
struct Adder : Layer {
  explicit Adder(Rng rng)
      : memory(add_module("memory", Gru(1, 16, rng))),
        head(add_module("head", Linear(16, 1, rng))) {}
  Tensor forward(const Tensor& x) const override { return head(unbind(memory(x), 1).back()); }
  Gru& memory;
  Linear& head;
};

double train(const Adder& net, Adam& adam, int first_step, int last_step) {
  Tensor loss;
  for (int step = first_step; step < last_step; ++step) {
    Rng rng(1, step);  // A stream for each step, so that no generator has to be saved.
    const Tensor x = rand({32, 6, 1}, rng) - 0.5;
    loss = squared_error(net(x), sum(x, 1));
    loss.backward();
    adam.step();
  }
  return loss.item();
}

int main() {
  const Adder net(Rng(1));
  Adam adam(net.parameters(), {.learning_rate = 0.01});
  train(net, adam, 0, 100);
  write_model_file("adder.safetensors", {.tensors = net.state(), .metadata = {{"step", "100"}}});
  write_model_file("adam.safetensors", {.tensors = adam.state()});
  const double straight = train(net, adam, 100, 200);

  // A file holds values, not layers. So build the same network, and load the values into it.
  const ModelFile file = read_model_file("adder.safetensors");
  Adder loaded(Rng(2));
  loaded.load_state(file.tensors);
  Adam resumed(loaded.parameters(), {.learning_rate = 0.01});
  resumed.load_state(read_model_file("adam.safetensors").tensors);
  const double interrupted = train(loaded, resumed, std::stoi(file.text("step")), 200);

  std::cout << "loss without a break: " << straight << "\nloss after resuming:  " << interrupted
            << '\n';
  return straight == interrupted && straight < 0.01 ? 0 : 1;
}
