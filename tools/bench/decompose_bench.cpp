// Times one decomposition with its default options, for compare_decompositions.py.
//
//   decompose-bench FILE cp RANK
//   decompose-bench FILE tucker RANK...
//
// FILE is safetensors, with a tensor x.
#include <algorithm>
#include <chrono>
#include <iostream>
#include <string>

#include "polyad/decompose.hpp"
#include "polyad/json.hpp"
#include "polyad/model_file.hpp"

using namespace polyad;

int main(int count, char** arguments) {
  if (count < 4) {
    std::cerr << "usage: decompose-bench FILE cp|tucker RANK...\n";
    return 2;
  }
  const Tensor x = read_model_file(arguments[1]).tensor("x");
  Shape ranks;
  for (int i = 3; i < count; ++i) ranks.push_back(std::stoll(arguments[i]));
  DecompositionReport report;
  std::vector<double> times(3);
  for (double& time : times) {
    const auto began = std::chrono::steady_clock::now();
    report = std::string(arguments[2]) == "cp" ? cp_decompose(x, ranks[0]).report
                                               : tucker_decompose(x, ranks).report;
    time =
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - began).count();
  }
  std::ranges::sort(times);
  Json result = Json::object();
  result["ms"] = times[1];
  result["error"] = report.error;
  result["iterations"] = report.iterations;
  std::cout << result.dump() << '\n';
}
