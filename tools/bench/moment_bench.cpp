// Times the diagonal moment objective with its gradient, for compare_mixtures.py.
//
//   moment-bench FILE ORDER
//
// FILE is safetensors, with rows, weights, means, variances and augmentation.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <string>

#include "polyad/json.hpp"
#include "polyad/model_file.hpp"
#include "polyad/moments.hpp"

using namespace polyad;

namespace {

Json measure(const ModelFile& file, int order) {
  const MomentObjective objective(file.tensor("rows"), {order, file.tensor("augmentation").item()});
  const auto leaf = [&](const char* name) { return file.tensor(name).clone().set_requires_grad(); };
  MixtureParameters mixture{leaf("weights"), leaf("means"), leaf("variances")};
  std::vector<double> times(200);
  double value = 0;
  for (double& time : times) {
    for (Tensor* each : {&mixture.weights, &mixture.means, &mixture.covariances})
      each->clear_grad();
    const auto began = std::chrono::steady_clock::now();
    const Tensor loss = objective(mixture);
    loss.backward();
    time =
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - began).count();
    value = loss.item();
  }
  std::ranges::sort(times);
  return Json::object({{"ms", times[times.size() / 2]},
                       {"value", value},
                       {"weights", mixture.weights.grad().to_vector()},
                       {"means", mixture.means.grad().to_vector()},
                       {"variances", mixture.covariances.grad().to_vector()}});
}

}  // namespace

int main(int count, char** words) try {
  if (count != 3) throw InputError("usage: moment-bench FILE ORDER");
  std::puts(measure(read_model_file(words[1]), std::stoi(words[2])).dump().c_str());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
