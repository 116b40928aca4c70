// The C++ side of device_speed.py: offramp_devices MODEL PIXELS WIDTH HEIGHT DEVICE:PRECISION...
//
// PIXELS holds RGB pictures, one after another. Each setting gives a line of JSON with its times, from
// pictures to answers, and how its answers compare with those of f32 on the CPU.
#include <ATen/ops/cat.h>

#include <iostream>

#include "base/files.h"
#include "base/json.h"
#include "base/stopwatch.h"
#include "offramp/agreement.h"
#include "offramp/classifier.h"
#include "offramp/video_detector.h"

namespace {

using namespace offramp;

template <class Step>
double median_ms(const Step& step) {
  for (int round = 0; round < 3; ++round) step();  // Graphs are recorded.
  std::vector<double> times;
  for (const Stopwatch total; times.size() < 5 || total.seconds() < 1;) {
    const Stopwatch clock;
    step();
    times.push_back(clock.seconds() * 1000);
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

double relative_error(const at::Tensor& values, const at::Tensor& exact) {
  return values.sub(exact).norm().item<double>() / exact.norm().item<double>();
}

/// What a model says of each picture.
struct Answers {
  std::vector<Classification> labels;
  std::vector<std::vector<Detection>> boxes;
  at::Tensor logits;  ///< Of every exit, for the first few pictures. A detector may have none.
};

VideoDetector every_frame(const EarlyExitModel& model, Size size) {
  return VideoDetector(model, {.size = size.height, .gate = GateMode::off, .min_score = 0});
}

Answers answers_of(const EarlyExitModel& model, std::span<const FrameView> pictures) {
  Answers answers;
  std::vector<at::Tensor> logits;
  const std::span few = pictures.first(std::min<size_t>(8, pictures.size()));
  if (model.is_detector()) {
    VideoDetector detector = every_frame(model, pictures[0].size);
    for (const FrameView& picture : pictures) answers.boxes.push_back(detector(picture).detections);
    std::vector<at::Tensor> before;
    for (const FrameView& picture : few) {
      std::vector<at::Tensor> now;
      model.detect(model.preprocess(picture, picture.size.height), now);
      if (before.empty()) before = now;
      for (const int stage : model.teem_stages())
        logits.push_back(model.teem(stage, now[stage], before[stage]));
    }
  } else {
    answers.labels = Classifier(model, {.exits = false})(pictures);
    for (const FrameView& picture : few) logits.push_back(model.exit_logits(picture));
  }
  if (!logits.empty()) answers.logits = at::cat(logits);
  return answers;
}

OrderedJson try_classifier(const EarlyExitModel& model, const Answers& right,
                           std::span<const FrameView> pictures) {
  const auto agreement = [&](const std::vector<Classification>& labels) {
    double same = 0;
    for (size_t index = 0; index < labels.size(); ++index)
      same += labels[index].class_id == right.labels[index].class_id ? 1 : 0;
    return same / static_cast<double>(labels.size());
  };
  const Answers answers = answers_of(model, pictures);
  Classifier whole(model, {.exits = false});
  const std::span batch = pictures.first(std::min<size_t>(32, pictures.size()));
  const double one = median_ms([&] { whole(pictures[0]); });
  const double many = median_ms([&] { whole(batch); });
  Classifier early(model);
  for (int round = 0; round < 3; ++round) early(pictures);  // The policy learns, and the graphs are recorded.
  const auto singly = [&](Classifier& classifier) {
    const std::span some = pictures.first(std::min<size_t>(128, pictures.size()));
    const double all = median_ms([&] {
      for (const FrameView& picture : some) classifier(picture);
    });
    return all / static_cast<double>(some.size());
  };
  return {{"batch 1, ms", one},
          {"batch 32, ms", many},
          {"logit error", relative_error(answers.logits, right.logits)},
          {"agreement", agreement(answers.labels)},
          {"agreement with exits", agreement(early(pictures))},
          {"all, ms", median_ms([&] { whole(pictures); })},
          {"all with exits, ms", median_ms([&] { early(pictures); })},
          {"singly, ms", singly(whole)},
          {"singly with exits, ms", singly(early)},
          {"exits", early.stats().exits}};
}

OrderedJson try_detector(const EarlyExitModel& model, const Answers& right,
                         std::span<const FrameView> pictures) {
  const Answers answers = answers_of(model, pictures);
  double matched = 0, boxes = 0, score_error = 0;
  for (size_t picture = 0; picture < pictures.size(); ++picture) {
    const std::vector<Detection>& found = answers.boxes[picture];
    std::span wanted = right.boxes[picture];
    // The best few if none is sure, as with random weights.
    const auto sure =
        std::ranges::count_if(wanted, [](const Detection& box) { return box.score > kSureScore; });
    wanted = wanted.first(std::min<size_t>(wanted.size(), sure > 0 ? sure : 10));
    const std::vector<int> partners = match_shown(found, wanted);
    for (size_t box = 0; box < wanted.size(); ++box) {
      boxes += 1;
      if (partners[box] < 0) continue;
      matched += 1;
      score_error += std::abs(found[partners[box]].score - wanted[box].score);
    }
  }
  VideoDetector detector = every_frame(model, pictures[0].size);
  OrderedJson line{{"batch 1, ms", median_ms([&] { detector(pictures[0]); })},
                   {"boxes", boxes},
                   {"matched", matched},
                   {"mean score error", score_error / matched}};
  if (!right.logits.defined()) return line;
  line["TEEM logit error"] = relative_error(answers.logits, right.logits);
  VideoDetector gated(model, {.size = pictures[0].size.height, .gate = GateMode::teem, .min_score = 0});
  line["still frame with exits, ms"] = median_ms([&] { gated(pictures[0]); });
  size_t frame = 0;
  line["new frame with exits, ms"] = median_ms([&] { gated(pictures[++frame % pictures.size()]); });
  return line;
}

}  // namespace

int main(int count, char** words) try {
  const std::vector<std::string> arguments(words, words + count);
  const std::string pixels = read_file(arguments.at(2));
  const Size size{std::stoi(arguments.at(3)), std::stoi(arguments.at(4))};
  std::vector<FrameView> pictures;
  for (size_t at = 0; at < pixels.size(); at += size_t{3} * size.width * size.height)
    pictures.push_back(FrameView::packed(reinterpret_cast<const uint8_t*>(&pixels[at]), size));
  const auto load = [&](const std::string& device, const std::string& precision) {
    return EarlyExitModel::load(arguments[1],
                                {.precision = parse_precision(precision), .device = parse_device(device)});
  };
  const std::span settings = std::span(arguments).subspan(5);
  for (const std::string& setting : settings) check_device(setting.substr(0, setting.find(':')));
  const Answers exact = answers_of(load("cpu", "f32"), pictures);
  for (const std::string& setting : settings) {
    const size_t colon = setting.find(':');
    const EarlyExitModel model = load(setting.substr(0, colon), setting.substr(colon + 1));
    std::cout << setting << " "
              << dump_json((model.is_detector() ? try_detector : try_classifier)(model, exact, pictures))
              << "\n"
              << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
