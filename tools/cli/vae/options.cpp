#include "cli/vae/options.hpp"

namespace polyad::cli {

std::vector<Flag> network_flags(const VaeOptions& defaults) {
  const auto help = [](std::string_view text, std::int64_t value) {
    return join_text(text, " (default ", value > 0 ? std::to_string(value) : "from the data", ")");
  };
  return {{"--width", "N", help("channels of the outermost convolution", defaults.width)},
          {"--latent", "N", help("the length of the latent code", defaults.latent)},
          {"--batch", "N", help("pictures in a batch", defaults.batch)},
          {"--batch-norm", "", "use batch normalisation"}};
}

VaeOptions with_network_flags(const Arguments& arguments, VaeOptions options) {
  options.width = arguments.number("--width", options.width, 1, 256);
  options.latent = arguments.number("--latent", options.latent, 1, 512);
  options.batch = arguments.number("--batch", options.batch, 1, 65536);
  options.batch_norm = options.batch_norm || arguments.has("--batch-norm");
  options.seed = arguments.seed();
  return options;
}

std::vector<Flag> training_flags() {
  return all_of(
      {{{"--effort", "quick|normal|best",
         "more takes longer, and gives more detail (default normal)"},
        {"--prior", "tucker|cp|linear|full|cvae|vamp",
         "how labels shape the code (default tucker)"},
        {"--preset", "default|paper",
         "paper: its 50 epochs, rate, beta and sampling, with nothing added"},
        {"--epochs", "N", "passes over the pictures (default from the data)"},
        {"--learning-rate", "RATE", "Adam's rate at its peak (default 0.002)", Use::optional,
         "--lr"},
        {"--beta", "B", "the weight of the KL term (default from the data)"},
        {"--rank", "N", "the rank of each interaction (default 4)"},
        {"--order", "N", "the most attributes in one interaction (default all of up to 4, else 2)"},
        {"--no-analogy", "", "never train on pictures made by analogy or retouching"}},
       network_flags({})});
}

VaeOptions training_options(const Arguments& arguments) {
  const bool paper = arguments.choice("--preset", "default") == "paper";
  VaeOptions options = with_network_flags(arguments, paper ? paper_vae_options() : VaeOptions());
  options.prior = parse_vae_prior(arguments.choice("--prior", "tucker"));
  if (arguments.has("--effort"))
    options.effort = parse_vae_effort(arguments.choice("--effort", ""));
  options.epochs = arguments.number("--epochs", options.epochs, 1, 1000000);
  options.learning_rate = arguments.positive("--learning-rate", options.learning_rate);
  options.beta = arguments.positive("--beta", options.beta);
  options.rank = arguments.number("--rank", options.rank, 1, 64);
  options.order = arguments.number("--order", options.order, 1, 16);
  options.analogy = !arguments.has("--no-analogy");
  return options;
}

Flag sampling_flag() {
  return {"--sampling", "fitted|prior", "prior draws the codes from N(M(y), I) (default fitted)"};
}

VaeSampling sampling_of(const Arguments& arguments) {
  return arguments.choice("--sampling", "fitted") == "prior" ? VaeSampling::prior
                                                             : VaeSampling::fitted;
}

}  // namespace polyad::cli
