#include "backends/native/nets/stored_exits.h"

#include "base/files.h"
#include "gate/stored_tiny_teem.h"
#include "hub/catalogue.h"

namespace offramp {
namespace {

constexpr size_t kMostEntries = 16;

Json describe(const std::string& name, const char* kind, int stage, const Backbone& backbone) {
  return {{"name", name},
          {"kind", kind},
          {"stage", stage},
          {"fingerprint", backbone.stages()[stage].fingerprint}};
}

bool fits(const Json& entry, const Backbone& backbone) {
  const size_t stage = entry.at("stage");
  return stage < backbone.stages().size() && entry.at("fingerprint") == backbone.stages()[stage].fingerprint;
}

/// Calls `attach(entry, its weights)` for each entry of this kind that fits.
template <class Attach>
void for_each_exit(const ModelParts& parts, const ExitsFile& file, bool must_fit, const char* kind,
                   const Attach& attach) {
  const Weights weights(file.tensors, file.origin);
  reading_fields_of(file.origin, [&] {
    // Entries may all name the same tensors, and each would get a copy.
    if (file.description.at("exits").size() > kMostEntries)
      throw ModelError(file.origin, " lists too many exits");
    for (const Json& entry : file.description.at("exits")) {
      const std::string name = entry.at("name");
      if (fits(entry, *parts.network.backbone)) {
        if (entry.at("kind") == kind) attach(entry, weights[name]);
      } else if (must_fit) {
        throw ModelError(file.origin, " was trained on other weights than ", parts.files.weights.string(),
                         ": the fingerprint of ", name, " differs");
      }
    }
  });
}

ClassifierExit read_exit(const Json& entry, const Weights& weights, const ClassifierExit& last,
                         const ModelParts& parts, const Backend& backend) {
  constexpr int kFinestGrid = 16;
  ClassifierExit exit{
      .site = {entry.at("name"),
               checked<int>("an exit's size", entry.at("size"), kMinInputSize, kMaxInputSize),
               {}},
      .linear = last.linear,
      .temperature = checked<double>("an exit's temperature", entry.at("temperature"), 1e-3, 1e3),
      .cost = checked<double>("an exit's cost", entry.at("cost"), 1e-6, 1e3),
      .evidence = {entry.at("seen"), entry.at("differed")}};
  for (const auto& counts : {exit.evidence.seen, exit.evidence.differed}) {
    for (const double count : counts) checked("an exit's evidence", count, 0, 1e15);
  }
  for (const auto& [stage, grid] : entry.at("taps").get<std::vector<std::pair<int, int>>>()) {
    exit.site.taps.push_back({checked<int>("an exit's stage", stage, 0, entry.at("stage")),
                              checked("an exit's grid", grid, 1, kFinestGrid)});
  }
  const Backbone& backbone = *parts.network.backbone;
  const int64_t features = feature_count(exit.site, backbone);
  // An exit without weights of its own shares the model's last layer.
  if (weights.has("linear") || features != feature_count(last.site, backbone)) {
    exit.linear = std::make_shared<Linear>(read_exit_layer(weights, features, backend));
  }
  return exit;
}

ClassifierExit untrained_glance(const ClassifierExit& last) {
  constexpr int kStride = 32;
  const int size = std::max(kStride, last.site.size * 4 / 7 / kStride * kStride);  // 128 for 224.
  const double side = static_cast<double>(size) / last.site.size;
  constexpr double kFixedShare = 0.12;  // Of a pass: reading the weights and the picture does not shrink.
  return {.site = {concat("glance", size), size, last.site.taps},
          .linear = last.linear,
          .cost = std::lerp(side * side, 1.0, kFixedShare)};
}

}  // namespace

void attach_temporal_exits(ModelParts& parts, const Backend& backend) {
  if (parts.files.exits) {
    const fs::path folder = fs::absolute(parts.files.exits->origin).parent_path();
    if (fs::exists(folder / kTinyTeemFile)) parts.own_tiny_teem = read_tiny_teem(folder);
  }
  const bool has_own = parts.files.exits && parts.files.exits->description.contains("exits");
  const fs::path shipped = shipped_models_folder() / kDefaultDetector;
  if (!has_own && !fs::exists(shipped / ExitsFile::kName)) return;
  for_each_exit(parts, has_own ? *parts.files.exits : ExitsFile::read(shipped), has_own, "teem",
                [&](const Json& entry, const Weights& weights) {
                  const int stage = entry.at("stage");
                  parts.teems.try_emplace(stage, weights, parts.network.backbone->stages()[stage].channels,
                                          backend);
                });
}

void attach_classifier_exits(ModelParts& parts, const Weights& last_layer, const Backend& backend) {
  const std::vector<Backbone::Stage>& stages = parts.network.backbone->stages();
  Hash identity;
  identity.add(stages.back().fingerprint);
  const ClassifierExit stock{
      .site = {kFullExit, parts.crop().size, {{static_cast<int>(stages.size()) - 1}}},
      .linear = std::make_shared<Linear>(
          read_linear(last_layer.hashing_into(identity), stages.back().channels, Weights::kAny, backend))};
  std::vector<ClassifierExit>& exits = parts.classifier_exits;
  if (const std::optional<ExitsFile>& file = parts.files.exits) {
    ClassifierExit last = stock;
    for_each_exit(parts, *file, true, "classifier", [&](const Json& entry, const Weights& weights) {
      if (entry.at("name") == kFullExit)
        last = read_exit(entry, weights.hashing_into(identity), stock, parts, backend);
    });
    for_each_exit(parts, *file, true, "classifier", [&](const Json& entry, const Weights& weights) {
      identity.add(dump_json(entry));
      exits.push_back(entry.at("name") == kFullExit
                          ? last
                          : read_exit(entry, weights.hashing_into(identity), last, parts, backend));
    });
    const auto differs = [&](const ClassifierExit& exit) {
      return exit.linear->outputs() != exits.back().linear->outputs();
    };
    if (exits.size() < 2 || exits.size() > kMaxExits + 1 || exits.back().site.name != kFullExit ||
        std::ranges::any_of(exits, differs)) {
      throw ModelError(file->origin, " does not describe a classifier's exits");
    }
  } else {
    exits = {untrained_glance(stock), stock};
  }
  parts.identity = identity.hex();
  for (const ClassifierExit& exit : exits) {
    for (const Tap tap : exit.site.taps) parts.tapped_stages.insert(tap.stage);
  }
}

Json describe_teem(int stage, const Backbone& backbone) {
  return describe(Teem::name(stage), "teem", stage, backbone);
}

Json describe_exit(const ClassifierExit& exit, const Backbone& backbone) {
  Json entry = describe(exit.site.name, "classifier", exit.site.last_stage(), backbone);
  entry.update({{"size", exit.site.size},
                {"temperature", exit.temperature},
                {"cost", exit.cost},
                {"seen", exit.evidence.seen},
                {"differed", exit.evidence.differed}});
  for (const Tap tap : exit.site.taps) entry["taps"].push_back({tap.stage, tap.grid});
  return entry;
}

}  // namespace offramp
