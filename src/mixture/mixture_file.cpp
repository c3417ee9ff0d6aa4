#include "mixture/mixture_file.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "polyad/json.hpp"
#include "polyad/ops.hpp"
#include "polyad/require.hpp"

namespace polyad {
namespace {

constexpr const char* kind = "gmm";

// Runs `read`, and reports whatever it rejects as damage to the file.
template <class Read>
auto blaming(const ModelFile& file, const Read& read) {
  try {
    return read();
  } catch (const InputError& error) {
    reject(file.source, " is damaged: ", error.what());
  }
}

Tensor vector_tensor(std::span<const double> values) {
  return tensor({std::ssize(values)}, values);
}

double number_or(const ModelFile& file, const std::string& key, double otherwise) {
  return file.metadata.contains(key) ? Json::parse(file.text(key), key).as_number() : otherwise;
}

// The tensors' names and the keys begin with the prefix.
void put_parameters(const Mixture& mixture, const std::string& prefix, ModelFile& file) {
  file.tensors[prefix + "weights"] = mixture.weights();
  file.tensors[prefix + "means"] = mixture.means();
  file.tensors[prefix + "covariances"] = mixture.covariances();
  file.metadata[prefix + "covariance_type"] = to_string(mixture.covariance_type());
  const auto [degrees, transforms, loadings, clusters] = mixture.family();
  if (std::isfinite(degrees)) file.metadata[prefix + "degrees_of_freedom"] = Json(degrees).dump();
  if (loadings.defined()) file.tensors[prefix + "loadings"] = loadings;
  if (!std::ranges::equal(clusters, std::views::iota(0, static_cast<int>(clusters.size())))) {
    file.tensors[prefix + "clusters"] = tensor({std::ssize(clusters)}, std::span(clusters));
  }
  std::vector<double> numbers;
  for (const auto& [origin, width, reach] : transforms)
    numbers.insert(numbers.end(), {origin, width, reach});
  if (!numbers.empty())
    file.tensors[prefix + "transforms"] = reshape(vector_tensor(numbers), {-1, 3});
}

Mixture take_parameters(const ModelFile& file, const std::string& prefix) {
  const Tensor& weights = file.tensor(prefix + "weights");
  const Tensor& means = file.tensor(prefix + "means");
  const Tensor& covariances = file.tensor(prefix + "covariances");
  const std::string& type = file.text(prefix + "covariance_type");
  const auto optional = [&](const char* name) {
    return file.tensors.contains(prefix + name) ? file.tensor(prefix + name) : Tensor();
  };
  return blaming(file, [&] {
    MixtureFamily family{
        .degrees_of_freedom = number_or(file, prefix + "degrees_of_freedom", HUGE_VAL),
        .loadings = optional("loadings")};
    if (const Tensor all = optional("transforms"); all.defined()) {
      require(all.rank() == 2 && all.shape()[1] == 3, "its transforms have the shape ",
              all.shape());
      for (std::int64_t c = 0; c < all.shape()[0]; ++c) {
        family.transforms.push_back({all.at({c, 0}), all.at({c, 1}), all.at({c, 2})});
      }
    }
    if (const Tensor clusters = optional("clusters"); clusters.defined()) {
      require(clusters.dtype() == DType::i32, "its clusters are not whole numbers");
      const auto values = clusters.values<std::int32_t>();
      family.clusters.assign(values.begin(), values.end());
    }
    return Mixture(weights, means, covariances, parse_covariance(type), std::move(family));
  });
}

std::string judge_prefix(std::size_t index) { return join_text("calibration.", index, '.'); }

void put_calibration(const AnomalyCalibration& calibration, ModelFile& file) {
  for (std::size_t i = 0; i < calibration.coarse.size(); ++i) {
    put_parameters(calibration.coarse[i], judge_prefix(i), file);
  }
  file.tensors["calibration.centers"] = vector_tensor(calibration.centers);
  file.tensors["calibration.spreads"] = vector_tensor(calibration.spreads);
  file.tensors["calibration.scores"] = vector_tensor(calibration.scores);
  file.tensors["calibration.tail_probabilities"] = vector_tensor(calibration.tail_probabilities);
}

AnomalyCalibration take_calibration(const ModelFile& file) {
  AnomalyCalibration calibration{
      .centers = file.tensor("calibration.centers").to_vector(),
      .spreads = file.tensor("calibration.spreads").to_vector(),
      .scores = file.tensor("calibration.scores").to_vector(),
      .tail_probabilities = file.tensor("calibration.tail_probabilities").to_vector()};
  for (std::size_t i = 0; i + 1 < calibration.centers.size(); ++i) {
    calibration.coarse.push_back(take_parameters(file, judge_prefix(i)));
  }
  return calibration;
}

Json notation_json(const TableNotation& notation) {
  Json decimals = Json::array(), units = Json::array();
  for (const auto& [decimal, unit] : notation.columns) {
    decimals.push_back(decimal == 0 ? Json() : Json(std::string(1, decimal)));
    units.push_back(unit ? Json(*unit) : Json());
  }
  return Json::object({{"decimals", decimals}, {"units", units}, {"missing", notation.missing}});
}

}  // namespace

Json candidates_json(const std::vector<MixtureCandidate>& candidates) {
  Json list = Json::array();
  for (const MixtureCandidate& candidate : candidates) {
    list.push_back(Json::object({{"covariance", to_string(candidate.covariance)},
                                 {"components", candidate.components},
                                 {"log_likelihood", candidate.log_likelihood},
                                 {"bic", candidate.bic},
                                 {"doubtful", candidate.doubtful}}));
  }
  return list;
}

ModelFile mixture::to_model_file(const Mixture& mixture) {
  ModelFile file = ModelFile::of_kind(kind);
  put_parameters(mixture, "", file);
  if (const AnomalyCalibration* const calibration = mixture.calibration()) {
    put_calibration(*calibration, file);
    file.metadata["anomaly_share"] = Json(mixture.anomaly_share()).dump();
  }
  file.metadata["columns"] = Json(mixture.columns()).dump();
  // JSON has no infinities. A threshold that flags nothing becomes null.
  const double threshold = std::min(mixture.anomaly_threshold(), 1e308);
  file.metadata["anomaly_threshold"] = Json(threshold).dump();
  file.metadata["anomaly_weight"] = Json(mixture.anomaly_weight()).dump();
  return file;
}

ModelFile mixture::to_model_file(const MixtureFit& fit) {
  ModelFile file = to_model_file(fit.mixture);
  Json settings = Json::object();
  for (const auto& [name, value] : fit.settings) settings[name] = value;
  file.metadata["settings"] = settings.dump();
  file.metadata["fit"] = Json::object({{"rows", fit.rows},
                                       {"weight", fit.weight},
                                       {"log_likelihood", fit.log_likelihood},
                                       {"bic", fit.bic},
                                       {"converged", fit.converged}})
                             .dump();
  file.metadata["candidates"] = candidates_json(fit.candidates).dump();
  if (!fit.notation.columns.empty()) file.metadata["notation"] = notation_json(fit.notation).dump();
  return file;
}

void save_mixture(const std::string& path, const Mixture& mixture) {
  write_model_file(path, mixture::to_model_file(mixture));
}

void save_mixture(const std::string& path, const MixtureFit& fit) {
  write_model_file(path, mixture::to_model_file(fit));
}

Mixture load_mixture(const ModelFile& file) {
  file.require_kind(kind);
  Mixture mixture = take_parameters(file, "");
  const bool is_calibrated = file.metadata.contains("anomaly_share");
  const AnomalyCalibration calibration =
      is_calibrated ? take_calibration(file) : AnomalyCalibration();
  const std::string& columns = file.text("columns");
  const std::string& threshold = file.text("anomaly_threshold");
  return blaming(file, [&] {
    mixture.set_columns(Json::parse(columns, "columns").as_strings());
    const Json value = Json::parse(threshold, "anomaly_threshold");
    if (!value.is_null()) mixture.set_anomaly_threshold(value.as_number());
    mixture.set_anomaly_weight(number_or(file, "anomaly_weight", 0));
    if (is_calibrated) mixture.set_calibration(calibration);
    mixture.set_anomaly_share(number_or(file, "anomaly_share", 0));
    return mixture;
  });
}

Mixture load_mixture(const std::string& path) { return load_mixture(read_model_file(path)); }

mixture::SavedColumns mixture::saved_columns(const ModelFile& file) {
  file.require_kind(kind);
  const Shape shape = file.tensor("means").shape();
  const std::string& text = file.text("columns");
  return blaming(file, [&] {
    require(shape.rank() == 2, "its means have the shape ", shape);
    SavedColumns columns{shape[1], Json::parse(text, "columns").as_strings()};
    require(columns.names.empty() || std::ssize(columns.names) == columns.count, "it has ",
            columns.names.size(), " names for ", columns.count, " columns");
    return columns;
  });
}

TableNotation load_mixture_notation(const ModelFile& file) {
  return mixture::saved_notation(file, mixture::saved_columns(file).count);
}

TableNotation mixture::saved_notation(const ModelFile& file, std::int64_t columns) {
  if (!file.metadata.contains("notation")) return {};
  return blaming(file, [&] {
    const Json stored = Json::parse(file.text("notation"), "notation");
    const std::vector<Json>& decimals = stored.at("decimals").items();
    const std::vector<Json>& units = stored.at("units").items();
    require(std::ssize(decimals) == columns && units.size() == decimals.size(),
            "its notation is not one for each column");
    TableNotation notation{std::vector<Notation>(units.size()), stored.at("missing").as_strings()};
    for (std::size_t c = 0; c < units.size(); ++c) {
      if (!decimals[c].is_null())
        notation.columns[c].decimal = decimals[c].as_string() == "," ? ',' : '.';
      if (!units[c].is_null()) notation.columns[c].unit = units[c].as_string();
    }
    return notation;
  });
}

std::vector<MixtureCandidate> load_mixture_candidates(const ModelFile& file) {
  file.require_kind(kind);
  std::vector<MixtureCandidate> candidates;
  if (!file.metadata.contains("candidates")) return candidates;
  return blaming(file, [&] {
    const Json list = Json::parse(file.text("candidates"), "candidates");
    for (const Json& item : list.items()) {
      candidates.push_back({parse_covariance(item.at("covariance").as_string()),
                            item.at("components").as_integer(),
                            item.at("log_likelihood").as_number(), item.at("bic").as_number(),
                            item.at("doubtful").as_bool()});
    }
    return candidates;
  });
}

}  // namespace polyad
