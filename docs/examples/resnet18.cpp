// Classifies a photo with the pretrained ResNet-18 of timm (timm/resnet18.a1_in1k).
//
//   resnet18 model.safetensors PHOTO
#include <polyad/polyad.hpp>

#include <iostream>

using namespace polyad;

Conv2d convolution(std::int64_t in, std::int64_t out, std::int64_t kernel, std::int64_t stride) {
  Rng rng;
  return {in, out, kernel, rng, {.stride = stride, .padding = kernel / 2}, Bias::none};
}

// The layers have the names that they have in PyTorch.
struct Block : Layer {
  Block(std::int64_t in, std::int64_t out)
      : conv1(add_module("conv1", convolution(in, out, 3, out / in))),
        bn1(add_module("bn1", BatchNorm(out, {.activation = Activation::relu()}))),
        conv2(add_module("conv2", convolution(out, out, 3, 1))),
        bn2(add_module("bn2", BatchNorm(out))) {
    if (in != out) downsample.add(convolution(in, out, 1, 2)).add(BatchNorm(out));
  }
  Tensor forward(const Tensor& x) const override {
    return relu(bn2(conv2(bn1(conv1(x)))) + downsample(x));
  }
  Layer &conv1, &bn1, &conv2, &bn2;
  Sequential& downsample = add_module("downsample", Sequential());
};

struct ResNet18 : Layer {
  Tensor forward(const Tensor& x) const override {
    const Tensor stem = max_pool2d(bn1(conv1(x)), 3, 2, 1);
    return fc(global_avg_pool2d(layer4(layer3(layer2(layer1(stem))))));
  }
  Layer& stage(const std::string& name, std::int64_t in, std::int64_t out) {
    return add_module(name, Sequential()).add(Block(in, out)).add(Block(out, out));
  }
  Rng rng;
  Layer& conv1 = add_module("conv1", convolution(3, 64, 7, 2));
  Layer& bn1 = add_module("bn1", BatchNorm(64, {.activation = Activation::relu()}));
  Layer& layer1 = stage("layer1", 64, 64);
  Layer& layer2 = stage("layer2", 64, 128);
  Layer& layer3 = stage("layer3", 128, 256);
  Layer& layer4 = stage("layer4", 256, 512);
  Layer& fc = add_module("fc", Linear(512, 1000, rng));
};

int main(int count, char** arguments) try {
  if (count != 3) throw InputError("usage: resnet18 model.safetensors PHOTO");
  ResNet18 net;
  load_pytorch_state(net, read_model_file(arguments[1]).tensors);
  net.set_training(false);

  const NoGrad no_grad;
  const Tensor photo =
      read_images(arguments[2], {.height = 224, .width = 224, .channels = 3}).to_tensor();
  const Tensor x =
      (photo - tensor({3}, {0.485, 0.456, 0.406})) / tensor({3}, {0.229, 0.224, 0.225});
  const auto [chances, classes] = topk(softmax(net(x)), 3);
  for (int i = 0; i < 3; ++i)
    std::cout << "ImageNet class " << classes.at({0, i}) << ": " << chances.at({0, i}) << '\n';
} catch (const Error& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
