// Runs one ONNX node, for check_nodes.py. Without arguments, it lists the operators that it knows.
//
//   onnx-node INPUTS OUTPUTS
#include <iostream>

#include "onnx/node.hpp"

using namespace polyad;

int main(int count, char** arguments) try {
  onnx::Operators operators = onnx::array_operators();
  operators.merge(onnx::network_operators());
  if (count != 3) {
    for (const auto& [name, run] : operators) std::cout << name << '\n';
    return 0;
  }
  const ModelFile file = read_model_file(arguments[1]);
  ModelFile result;
  for (const Tensor& output :
       operators.at(file.text("operator"))({file.tensors, Json::parse(file.text("attributes"))}))
    result.tensors.emplace(std::to_string(result.tensors.size()), output);
  write_model_file(arguments[2], result);
} catch (const onnx::Declined& variant) {
  std::cerr << variant.what() << '\n';
  return 3;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
