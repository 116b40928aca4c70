// The files of a model's folder. Each target changes one of them, and then loads and runs the model.

#include "eval/detection_cache.h"
#include "offramp/classifier.h"
#include "offramp/gate.h"
#include "scratch_folder.h"
#include "targets.h"
#include "tiny_models.h"

namespace offramp::fuzz {
namespace {

using tiny::Kind;

FrameView frame(int number) {
  static const std::vector<uint8_t> pixels = [] {
    std::vector<uint8_t> noise(3 * 48 * 64);
    std::ranges::generate(noise, std::minstd_rand());
    return noise;
  }();
  return FrameView::packed(pixels.data() + 3 * number, {48, 40});
}

void run(const EarlyExitModel& model) {
  if (model.is_detector()) {
    const GateMode gate = model.teem_stages().empty() ? GateMode::off : GateMode::teem;
    VideoDetector detector(model, {.size = tiny::kSize, .gate = gate, .min_score = 0});
    for (int number = 0; number < 2; ++number) {
      for (const Detection& found : detector(frame(number)).detections)
        require(std::isfinite(found.box.area()) && found.score <= 1, "a detection has a box and a score");
    }
  } else {
    const Classification result = Classifier(model)(frame(0));
    require(result.confidence > 0 && result.confidence <= 1, "a confidence is a chance");
  }
}

/// A target's own copy of a model, made when it is first needed.
class Subject {
 public:
  explicit Subject(Kind kind) : kind_(kind) {}

  const ScratchFolder& folder() {
    if (!folder_) model_ = tiny::make_model(folder_.emplace().path(), kind_);
    return *folder_;
  }

  const EarlyExitModel& model() {
    folder();
    return *model_;
  }

 private:
  Kind kind_;
  std::optional<ScratchFolder> folder_;
  std::optional<EarlyExitModel> model_;
};

constexpr int kFewRuns = 12;

Target text_file(const std::string& name, Kind kind, const std::string& file, const Seeds& seeds) {
  const auto subject = std::make_shared<Subject>(kind);
  const auto read = [=](const std::string& input) {
    const fs::path path = subject->folder().write(file, input);
    run(EarlyExitModel::load(path.parent_path(), {.class_names = file.ends_with(".txt") ? path : ""}));
  };
  return {name, [=] { return seeds; }, read, kFewRuns};
}

/// The input is a description and a layout. A change to the file itself would get no further than its
/// checksum.
void write_trained(const fs::path& file, const std::string& input) {
  reading_fields_of("input", [&] { tiny::write_trained(file, parse_json(input, "input")); });
}

Target trained_file(const std::string& name, Kind kind, const char* file, Json (*seed)(const EarlyExitModel&),
                    Precision precision = Precision::automatic) {
  const auto subject = std::make_shared<Subject>(kind);
  const auto read = [=](const std::string& input) {
    write_trained(subject->folder() / file, input);
    run(EarlyExitModel::load(subject->folder().path(), {.precision = precision}));
  };
  return {name, [=] { return Seeds{seed(subject->model()).dump()}; }, read, kFewRuns};
}

Target weights(const std::string& name, Kind kind) {
  const auto subject = std::make_shared<Subject>(kind);
  const auto read = [=](const std::string& input) {
    const ScratchFolder& folder = subject->folder();
    reading_fields_of("input", [&] { tiny::write_weights(folder.path(), parse_json(input, "input")); });
    // The exits would refuse any other weights.
    write_trained(folder / "exits.safetensors", R"({"description": {"exits": []}, "tensors": {}})");
    if (kind == Kind::classifier) fs::remove(folder / "exits.safetensors");
    run(EarlyExitModel::load(folder.path()));
  };
  return {name, [=] { return Seeds{tiny::weights_layout(kind).dump()}; }, read, kFewRuns};
}

void run_gate(const std::string& input) {
  static const ScratchFolder folder;
  write_trained(folder / "gate.safetensors", input);
  Gate gate([](const FrameView& /*frame*/) { return std::vector<Detection>{{{8, 8, 24, 30}}}; },
            {.trained = folder.path()});
  for (int number = 0; number < 4; ++number) {
    for (const Detection& found : gate(frame(number)).detections)
      require(std::isfinite(found.box.area()), "a tracked box is finite");
  }
}

void read_stored_detections(const std::string& input) {
  static Subject subject(Kind::classifier);
  subject.folder().write("clip.jsonl", input);
  const Timeline answers = detect_every_frame(subject.model(), {"clip.mp4", {}, {}},
                                              {.detect = {}, .folder = subject.folder().path()});
  for (const Detection& found : answers.at(0)) require(found.box.area() > 0, "a stored box has an area");
}

}  // namespace

std::vector<Target> model_targets() {
  const auto config = [](const char* name, Kind kind) {
    return text_file(name, kind, "config.json", {tiny::config(kind).dump()});
  };
  const std::string answer =
      R"({"frame":0,"exit":"full","detections":[{"box":[1,2,30.5,40],"score":0.9,"class_id":1}]})"
      "\n"
      R"({"frame":1,"detections":[]})";
  return {
      config("classifier_config", Kind::classifier),
      config("detr_config", Kind::detr),
      config("faster_rcnn_config", Kind::faster_rcnn),
      text_file("preprocessor_config", Kind::faster_rcnn, "preprocessor_config.json",
                {R"({"do_normalize":true,"image_mean":[0.5,0.5,0.5],"image_std":[0.2,0.2,0.2]})"}),
      text_file("class_names_json", Kind::classifier, "class_names.json",
                {R"(["a","b","c"])", R"({"id2label":{"0":"a, d","1":"b","2":"c"}})", R"({"0":"a"})"}),
      text_file("class_names_text", Kind::classifier, "names.txt", {"\uFEFFa\r\n b \nc\n\n"}),
      trained_file("classifier_exits", Kind::classifier, "exits.safetensors", tiny::exits),
      trained_file("detector_exits", Kind::detr, "exits.safetensors", tiny::exits),
      trained_file("calibration", Kind::wide_classifier, "calibration.safetensors", tiny::calibration,
                   Precision::int8),
      weights("classifier_weights", Kind::classifier),
      weights("detr_weights", Kind::detr),
      weights("faster_rcnn_weights", Kind::faster_rcnn),
      {"gate", [] { return Seeds{tiny::gate().dump()}; }, run_gate, kFewRuns},
      {"stored_detections", [answer] { return Seeds{answer}; }, read_stored_detections},
  };
}

}  // namespace offramp::fuzz
