// Trains a CNN on Fashion-MNIST, shrinks it by Tucker decompositions, and trains it a little more.
//
//   compression FOLDER [SEED]
#include <polyad/polyad.hpp>

#include <algorithm>
#include <chrono>
#include <iostream>

using namespace polyad;

struct Examples {
  explicit Examples(const std::string& prefix) {
    const ImageSet images = read_images(prefix + "-images-idx3-ubyte.gz");
    const Labels labels = read_labels(prefix + "-labels-idx1-ubyte.gz", images);
    pictures = images.to_tensor();
    classes = tensor({images.count()}, labels.attributes[0].labels);
  }
  Tensor pictures, classes;
};

void train(const Layer& net, const Examples& data, int epochs, double rate, Rng& rng) {
  constexpr std::int64_t batch = 100;
  const std::int64_t count = data.classes.size(), batches = count / batch;
  const RateSchedule schedule{.rate = rate, .steps = epochs * batches, .warmup_steps = 50};
  Adam adam(net.parameters());
  Tensor order;
  for (std::int64_t step = 0; step < schedule.steps; ++step) {
    const std::int64_t first = step % batches * batch;
    if (first == 0) order = randperm(count, rng);
    const Tensor rows = slice(order, 0, first, first + batch);
    cross_entropy(net(gather(data.pictures, rows)), gather(data.classes, rows)).backward();
    adam.set_learning_rate(schedule(step));
    adam.step();
  }
}

double report(const char* stage, const Layer& net, const Examples& data) {
  const NoGrad no_grad;
  std::vector<Tensor> guesses(100);
  std::chrono::duration<double, std::milli> fastest = std::chrono::hours(1);
  for (int i = 0; i < 100; ++i) {
    const auto began = std::chrono::steady_clock::now();
    guesses[i] = argmax(net(chunk(data.pictures, i, 100, 0)));
    fastest = std::min<decltype(fastest)>(fastest, std::chrono::steady_clock::now() - began);
  }
  const double accuracy = 100 * mean(equal(concatenate(guesses, 0), data.classes)).item();
  std::cout << stage << ": " << summarize(net)[0].parameters << " parameters, " << accuracy
            << "% right, " << fastest.count() << " ms for the fastest batch" << std::endl;
  return accuracy;
}

int main(int count, char** arguments) try {
  if (count < 2) throw InputError("usage: compression FOLDER [SEED]");
  const std::string folder = arguments[1];
  const Examples training(folder + "/train"), test(folder + "/t10k");

  Rng rng(count > 2 ? std::stoull(arguments[2]) : 0);
  const ConvOptions same{.padding = 1, .activation = Activation::relu()};
  Sequential net;
  net.add(Conv2d(1, 32, 3, rng, same)).add(MaxPool2d(2));
  net.add(Conv2d(32, 64, 3, rng, same)).add(MaxPool2d(2));
  net.add(Conv2d(64, 128, 3, rng, same)).add(Conv2d(128, 128, 3, rng, same)).add(MaxPool2d(2));
  net.add(Reshape({-1}))
      .add(Linear(3 * 3 * 128, 128, rng, Activation::relu()))
      .add(Linear(128, 10, rng));
  train(net, training, 4, 2e-3, rng);
  const double before = report("trained", net, test);

  // The first and the last layer are too small to be worth it.
  for (const std::size_t i : {2, 4, 5, 8}) net.replace(i, compress(net.at(i), {.share = 0.24}));
  report("compressed", net, test);
  train(net, training, 1, 5e-4, rng);
  return report("after one more epoch", net, test) >= before - 1 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
