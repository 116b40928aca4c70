#include "tiny_models.h"

#include <ATen/ops/empty.h>

#include <random>

#include "backends/native/store/exits_file.h"
#include "base/tensor_file.h"
#include "gate/stored_tiny_teem.h"
#include "gate/tiny_teem.h"

namespace offramp::tiny {
namespace {

constexpr int kStem = 8;
constexpr std::array kWidths{8, 16, 16, 24};  // The middle ones suit Winograd, and the last int16.
constexpr int kWide = 68;
constexpr int kHead = 8;

bool classifies(Kind kind) { return kind == Kind::classifier || kind == Kind::wide_classifier; }

struct Layout {
  Json tensors = Json::object();

  void add(const std::string& name, const std::vector<int>& shape, double size = 0.3) {
    tensors[name] = shape;
    tensors[name].insert(tensors[name].begin(), size);
  }

  void layer(const std::string& name, const std::vector<int>& shape) {
    add(name + ".weight", shape);
    add(name + ".bias", {shape[0]});
  }

  void normed_conv(const std::string& conv, const std::string& norm, const std::vector<int>& shape) {
    add(conv + ".weight", shape);
    for (const char* part : {".weight", ".bias", ".running_mean", ".running_var"})
      add(norm + part, {shape[0]});
  }

  void resnet(const std::string& prefix, int outputs = kWidths[3]) {
    normed_conv(prefix + "conv1", prefix + "bn1", {kStem, 3, 7, 7});
    for (int stage = 0, inputs = kStem; stage < 4; inputs = kWidths[stage++]) {
      const std::string block = concat(prefix, "layer", stage + 1, ".0.");
      const int width = stage == 3 ? outputs : kWidths[stage];
      normed_conv(block + "conv1", block + "bn1", {width, inputs, 3, 3});
      normed_conv(block + "conv2", block + "bn2", {width, width, 3, 3});
      if (stage > 0) normed_conv(block + "downsample.0", block + "downsample.1", {width, inputs, 1, 1});
    }
  }

  void detr() {
    resnet("model.backbone.conv_encoder.model.");
    layer("model.input_projection", {kHead, kWidths[3], 1, 1});
    add("model.query_position_embeddings.weight", {4, kHead});
    for (const std::string attention :
         {"model.encoder.layers.0.self_attn", "model.decoder.layers.0.self_attn",
          "model.decoder.layers.0.encoder_attn"}) {
      for (const char* part : {".q_proj", ".k_proj", ".v_proj", ".out_proj"})
        layer(attention + part, {kHead, kHead});
      layer(attention + "_layer_norm", {kHead});
    }
    for (const std::string block : {"model.encoder.layers.0.", "model.decoder.layers.0."}) {
      for (const char* part : {"fc1", "fc2"}) layer(block + part, {kHead, kHead});
      layer(block + "final_layer_norm", {kHead});
    }
    layer("model.decoder.layernorm", {kHead});
    layer("class_labels_classifier", {kClasses + 1, kHead});
    for (int index = 0; index < 3; ++index)
      layer(concat("bbox_predictor.layers.", index), {index == 2 ? 4 : kHead, kHead});
  }

  void faster_rcnn() {
    resnet("backbone.body.");
    for (int level = 0; level < 4; ++level) {
      layer(concat("backbone.fpn.inner_blocks.", level), {kHead, kWidths[level], 1, 1});
      layer(concat("backbone.fpn.layer_blocks.", level), {kHead, kHead, 3, 3});
    }
    layer("rpn.head.conv", {kHead, kHead, 3, 3});
    layer("rpn.head.cls_logits", {2, kHead, 1, 1});
    layer("rpn.head.bbox_pred", {4 * 2, kHead, 1, 1});
    layer("roi_heads.box_head.fc6", {kHead, kHead * 7 * 7});
    layer("roi_heads.box_head.fc7", {kHead, kHead});
    layer("roi_heads.box_predictor.cls_score", {kClasses, kHead});
    layer("roi_heads.box_predictor.bbox_pred", {4 * kClasses, kHead});
  }
};

/// The fuzzer writes layouts too, so they are checked.
TensorMap random_tensors(const Json& layout) {
  constexpr int64_t kMostValues = 1 << 17;
  TensorMap tensors;
  std::minstd_rand random(1);
  int64_t total = 0;
  for (const auto& [name, entry] : layout.get<std::map<std::string, Json>>()) {
    std::vector<int64_t> shape;
    int64_t count = 1;
    for (size_t axis = 1; axis < entry.size(); ++axis) {
      shape.push_back(checked<int64_t>("a length", entry.at(axis), 0, kMostValues));
      count = checked("a tensor's size", count * std::max<int64_t>(shape.back(), 1), 1, kMostValues);
    }
    checked("the number of weights", total += count, 0, kMostValues);
    const float size = entry.at(0);
    std::uniform_real_distribution<float> draw(name.ends_with("running_var") ? 0.5F : -1, 1);
    const at::Tensor& tensor = tensors[name] = at::empty(shape, at::kFloat);
    std::generate_n(tensor.mutable_data_ptr<float>(), tensor.numel(), [&] { return size * draw(random); });
  }
  return tensors;
}

Json describe_exit(const EarlyExitModel& model, const char* name, const char* kind, int stage) {
  return {{"name", name}, {"kind", kind}, {"stage", stage}, {"fingerprint", model.fingerprint(stage)}};
}

Json classifier_exit(const EarlyExitModel& model, const char* name, int stage, int grid) {
  Json entry = describe_exit(model, name, "classifier", stage);
  entry.update({{"size", kSize},
                {"temperature", 1.5},
                {"cost", 0.5},
                {"seen", std::vector(48, 9)},
                {"differed", std::vector(48, 1)},
                {"taps", Json::array({{stage, grid}})}});
  return entry;
}

}  // namespace

Json weights_layout(Kind kind) {
  Layout layout;
  if (classifies(kind)) {
    const int features = kind == Kind::wide_classifier ? kWide : kWidths[3];
    layout.resnet("", features);
    layout.layer("fc", {kClasses, features});
  } else {
    kind == Kind::detr ? layout.detr() : layout.faster_rcnn();
  }
  return layout.tensors;
}

Json config(Kind kind) {
  if (classifies(kind)) {
    return Json::parse(R"({"architecture": "resnet18", "global_pool": "avg", "label_names": ["a", "b", "c"],
      "pretrained_cfg": {"input_size": [3, 32, 32], "interpolation": "bicubic", "crop_pct": 0.875,
                         "crop_mode": "center", "mean": [0.5, 0.5, 0.5], "std": [0.2, 0.2, 0.2]}})");
  }
  if (kind == Kind::detr) {
    return Json::parse(R"({"model_type": "detr", "dilation": false, "encoder_attention_heads": 2,
      "decoder_attention_heads": 2, "id2label": {"0": "a", "1": "b", "2": "c"}})");
  }
  return Json::parse(R"({"anchor_sizes": [[4], [8], [16], [32], [64]], "aspect_ratios": [0.5, 2],
    "proposals": 10, "norm_epsilon": 0.001})");
}

void write_weights(const fs::path& folder, const Json& layout) {
  write_safetensors(folder / "model.safetensors", {random_tensors(layout)});
}

Json exits(const EarlyExitModel& model) {
  Layout layout;
  Json description;
  if (model.is_detector()) {
    description["exits"] = Json::array({describe_exit(model, "teem2", "teem", 1)});
    layout.layer("teem2.attention", {1, 2 * kWidths[1], 3, 3});
    layout.normed_conv("teem2.conv", "teem2.norm", {kHead, kWidths[1], 3, 3});
    layout.layer("teem2.linear", {2, kHead});
  } else {
    description = {
        {"exits", {classifier_exit(model, "branch", 1, 2), classifier_exit(model, kFullExit, 3, 1)}},
        {"labels", model.labels()}};
    layout.layer("branch.linear", {kClasses, kWidths[1] * 2 * 2});
  }
  return {{"description", description}, {"tensors", layout.tensors}};
}

Json calibration(const EarlyExitModel& classifier) {
  Layout layout;
  for (const char* part : {"layer4.0.conv2.mean", "layer4.0.conv2.rms"}) layout.add(part, {kWide * 3 * 3});
  const Json description = {{"base", ""},
                            {"fingerprint", classifier.fingerprint(3)},
                            {"samples", 300},
                            {"agreement", {{"int8", 0.999}, {"bf16", 0.9}}},
                            {"signed", {{"layer4.0.conv2", true}}},
                            {"settings", {{"preprocessing", config(Kind::classifier)["pretrained_cfg"]}}}};
  return {{"description", description}, {"tensors", layout.tensors}};
}

Json gate() {
  Layout layout;
  Json description;
  for (const auto& [subject, name] :
       {std::pair(kTracks, "tracks"), {kSpots, "spots"}, {kWholeFrame, "frame"}}) {
    description["features"][name] = feature_names(subject);
    for (int index = 0; index < TinyTeem::kLayers; ++index) {
      const int inputs =
          index == 0 ? static_cast<int>(feature_names(subject).size()) : TinyTeem::outputs(index - 1);
      layout.layer(concat(name, ".", index), {TinyTeem::outputs(index), inputs});
    }
  }
  return {{"description", description}, {"tensors", layout.tensors}};
}

void write_trained(const fs::path& file, const Json& trained) {
  ExitsFile{trained.at("description"), random_tensors(trained.at("tensors"))}.write(file.parent_path(),
                                                                                    file.filename().c_str());
  if (file.filename() == kTinyTeemFile)
    TrainedFile::read(file).write(file, 2);  // Version 1's weights are not read.
}

EarlyExitModel make_model(const fs::path& folder, Kind kind) {
  write_weights(folder, weights_layout(kind));
  write_file(folder / "config.json", config(kind).dump());
  // Without any exits of its own, a detector would read the large file of the shipped ones.
  if (!classifies(kind)) ExitsFile{{{"exits", Json::array()}}, {}}.write(folder);
  write_trained(folder / ExitsFile::kName, exits(EarlyExitModel::load(folder, {.threads = 1})));
  return EarlyExitModel::load(folder, {.threads = 1});
}

std::string jpeg(const std::string& extra) {
  using namespace std::string_literals;
  // Each Huffman table has one code, so a block is two zero bits.
  const auto table = [](char kind) { return "\xFF\xC4\0\x14"s + kind + '\1' + std::string(16, '\0'); };
  return "\xFF\xD8" + extra + "\xFF\xDB\0\x43\0"s + std::string(64, '\1') +
         "\xFF\xC0\0\x11\x08\0\x08\0\x10\3\1\x11\0\2\x11\0\3\x11\0"s + table('\0') + table('\x10') +
         "\xFF\xDA\0\x0C\3\1\0\2\0\3\0\0\x3F\0\0\x0F\xFF\xD9"s;
}

}  // namespace offramp::tiny
