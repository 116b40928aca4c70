// The C++ side of device_speed.py: offramp_devices MODEL PIXELS WIDTH HEIGHT DEVICE:PRECISION...
//
// PIXELS holds RGB pictures, one after another. Each setting gives a line of JSON with its times, from
// pictures to answers, and how its answers compare with those of f32 on the CPU.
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
  std::vector<double> times;
  for (const Stopwatch total; times.size() < 5 || total.seconds() < 1;) {
    const Stopwatch clock;
    step();
    times.push_back(clock.seconds() * 1000);
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

OrderedJson try_classifier(const EarlyExitModel& model, const EarlyExitModel& exact,
                           std::span<const FrameView> pictures) {
  Classifier whole(model, {.exits = false});
  Classifier early(model);
  const std::vector<Classification> right = Classifier(exact, {.exits = false})(pictures);
  const auto agreement = [&](const std::vector<Classification>& answers) {
    double same = 0;
    for (size_t index = 0; index < right.size(); ++index)
      same += answers[index].class_id == right[index].class_id ? 1 : 0;
    return same / static_cast<double>(right.size());
  };
  const std::span batch = pictures.first(std::min<size_t>(32, pictures.size()));
  const double one = median_ms([&] { whole(pictures[0]); });
  const double many = median_ms([&] { whole(batch); });
  for (int round = 0; round < 3; ++round) early(pictures);  // The policy learns, and the graphs are recorded.
  return {{"batch 1, ms", one},
          {"batch 32, ms", many},
          {"agreement", agreement(whole(pictures))},
          {"agreement with exits", agreement(early(pictures))},
          {"exits", early.stats().exits}};
}

OrderedJson try_detector(const EarlyExitModel& model, const EarlyExitModel& exact,
                         std::span<const FrameView> pictures) {
  const DetectOptions options{.size = pictures[0].size.height, .gate = GateMode::off, .min_score = 0};
  VideoDetector detector(model, options);
  VideoDetector reference(exact, options);
  const double one = median_ms([&] { detector(pictures[0]); });
  double matched = 0, boxes = 0, score_error = 0;
  for (const FrameView& picture : pictures) {
    const std::vector<Detection> found = detector(picture).detections;
    std::vector<Detection> right = reference(picture).detections;
    // The best few if none is sure, as with random weights.
    const auto sure =
        std::ranges::count_if(right, [](const Detection& box) { return box.score > kSureScore; });
    right.resize(std::min<size_t>(right.size(), sure > 0 ? sure : 10));
    const std::vector<int> partners = match_shown(found, right);
    for (size_t box = 0; box < right.size(); ++box) {
      boxes += 1;
      if (partners[box] < 0) continue;
      matched += 1;
      score_error += std::abs(found[partners[box]].score - right[box].score);
    }
  }
  return {{"batch 1, ms", one},
          {"boxes", boxes},
          {"matched", matched},
          {"mean score error", score_error / matched}};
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
  const EarlyExitModel exact = load("cpu", "f32");
  for (const std::string& setting : std::span(arguments).subspan(5)) {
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
