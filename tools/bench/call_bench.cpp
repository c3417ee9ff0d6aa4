// Times one call of the C++ API, for compare_python.py, and prints the seconds of its second run.
//
//   call-bench fit|em|score|cp|tucker|train|sample FOLDER
#include <chrono>
#include <functional>
#include <iostream>
#include <map>
#include <string>

#include "polyad/decompose.hpp"
#include "polyad/mixture.hpp"
#include "polyad/vae.hpp"

using namespace polyad;

namespace {

using Call = std::function<void()>;

// Each reads its inputs, and returns the call to time.
const std::map<std::string, Call (*)(const std::string&)> jobs{
    {"fit",
     [](const std::string& folder) -> Call {
       return [table = read_table(folder + "/small.npy")] { fit_mixture(table); };
     }},
    {"em",
     [](const std::string& folder) -> Call {
       return [rows = read_table(folder + "/tall.npy").to_tensor()] {
         fit_mixture(rows, {.components = 16,
                            .covariances = {Covariance::full},
                            .method = FitMethod::em,
                            .iterations = 5,
                            .tolerance = 0});
       };
     }},
    {"score",
     [](const std::string& folder) -> Call {
       return [rows = read_table(folder + "/taller.npy").to_tensor(),
               mixture = load_mixture(folder + "/mixture")] { mixture.log_density(rows); };
     }},
    {"cp",
     [](const std::string& folder) -> Call {
       const Tensor x = reshape(read_table(folder + "/cube.npy").to_tensor(), {200, 200, 200});
       return [x] { cp_decompose(x, 40, {.iterations = 20, .tolerance = 1e-15}); };
     }},
    {"tucker",
     [](const std::string& folder) -> Call {
       const Tensor x = reshape(read_table(folder + "/cube.npy").to_tensor(), {200, 200, 200});
       return [x] { tucker_decompose(x, {40, 40, 40}, {.iterations = 15}); };
     }},
    {"train",
     [](const std::string& folder) -> Call {
       const ImageSet images = read_images(folder + "/images.npy");
       return [images, labels = read_labels(folder + "/labels.csv", images)] {
         train_vae(images, labels, {.epochs = 2});
       };
     }},
    {"sample", [](const std::string& folder) -> Call {
       return [model = load_vae(folder + "/vae")] {
         Rng rng;
         model.sample(model.combination("shape=ring"), 10000, rng);
       };
     }}};

}  // namespace

int main(int count, char** arguments) {
  if (count != 3 || !jobs.contains(arguments[1])) {
    std::cerr << "usage: call-bench JOB FOLDER\n";
    return 2;
  }
  const Call call = jobs.at(arguments[1])(arguments[2]);
  call();
  const auto began = std::chrono::steady_clock::now();
  call();
  std::cout << std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count()
            << '\n';
}
