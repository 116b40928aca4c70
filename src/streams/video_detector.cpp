#include "offramp/video_detector.h"

#include <charconv>
#include <utility>

#include "base/text.h"
#include "gate/stored_tiny_teem.h"
#include "offramp/error.h"
#include "offramp/gate.h"
#include "streams/stream_method.h"

namespace offramp {
namespace {

std::unique_ptr<DetectionStream::Method> method_for(const Model& model, const DetectOptions& options) {
  if (options.gate == GateMode::off) return every_frame(model, options);
  return options.gate == GateMode::teem ? teem_gate(model, options) : tracking_gate(model, options);
}

}  // namespace

GateMode parse_gate_mode(const std::string& name) {
  if (name == "auto") return GateMode::automatic;
  if (name == "teem") return GateMode::teem;
  if (name == "off") return GateMode::off;
  throw InputError("there is no gate '", name, "'; expected auto, teem or off");
}

void parse_min_scores(const std::vector<std::string>& words, DetectOptions& options) {
  bool has_general = false;
  for (const std::string& word : words) {
    const size_t equals = word.rfind('=');
    const std::string_view number = trim(std::string_view(word).substr(equals + 1));
    float score = 0;
    const auto [end, error] = std::from_chars(number.begin(), number.end(), score);
    // A decimal comma would otherwise pass for two scores.
    if (error != std::errc() || end != number.end() ||
        (equals == std::string::npos && std::exchange(has_general, true)))
      throw InputError("the minimum score is '", join(words, ","),
                       "'; expected such as 0.5, or 0.5,person=0.3");
    if (equals == std::string::npos) {
      options.min_score = score;
    } else {
      options.class_min_scores[word.substr(0, equals)] = score;
    }
  }
}

VideoDetector::VideoDetector(Model model, const DetectOptions& options)
    : DetectionStream(method_for(model, options)), model_(std::move(model)), options_(options) {}

VideoDetector::VideoDetector(const std::string& model, const DetectOptions& options)
    : VideoDetector(open_model(model, {.threads = options.threads}), options) {}

Gate::Gate(Detector detector, const GateOptions& options)
    : VideoDetector(function_model(std::move(detector),
                                   {.labels = options.class_names,
                                    .trained_gate =
                                        options.trained.empty() ? nullptr : read_tiny_teem(options.trained)}),
                    {.min_score = options.min_score,
                     .classes = options.classes,
                     .max_age = options.max_age,
                     .entropy_threshold = options.entropy_threshold,
                     .mask = options.mask,
                     .agreement = options.agreement,
                     .class_min_scores = options.class_min_scores,
                     .lookahead = options.lookahead}) {}

}  // namespace offramp
