#include "mixture/mixture_file.hpp"

#include <cmath>

#include "polyad/json.hpp"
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
  file.tensors = {{"weights", mixture.weights()},
                  {"means", mixture.means()},
                  {"covariances", mixture.covariances()}};
  file.metadata["covariance_type"] = to_string(mixture.covariance_type());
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
  const Tensor& weights = file.tensor("weights");
  const Tensor& means = file.tensor("means");
  const Tensor& covariances = file.tensor("covariances");
  const std::string& type = file.text("covariance_type");
  const std::string& columns = file.text("columns");
  const std::string& threshold = file.text("anomaly_threshold");
  return blaming(file, [&] {
    Mixture mixture(weights, means, covariances, parse_covariance(type));
    mixture.set_columns(Json::parse(columns, "columns").as_strings());
    const Json value = Json::parse(threshold, "anomaly_threshold");
    if (!value.is_null()) mixture.set_anomaly_threshold(value.as_number());
    if (const auto weight = file.metadata.find("anomaly_weight"); weight != file.metadata.end()) {
      mixture.set_anomaly_weight(Json::parse(weight->second, weight->first).as_number());
    }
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
