#include "offramp/video_detector.h"

#include "offramp/error.h"
#include "streams/model_detector.h"
#include "streams/stream_method.h"
#include "streams/teem_gate.h"

namespace offramp {

GateMode parse_gate_mode(const std::string& name) {
  if (name == "auto") return GateMode::automatic;
  if (name == "teem") return GateMode::teem;
  if (name == "off") return GateMode::off;
  throw InputError("there is no gate '", name, "'; expected auto, teem or off");
}

VideoDetector::VideoDetector(EarlyExitModel model, const DetectOptions& options)
    : DetectionStream(options.gate == GateMode::automatic
                          ? automatic_gate(model_detector(model, options), model, options)
                          : teem_gate(model, options)),
      model_(std::move(model)),
      options_(options) {}

VideoDetector::VideoDetector(const std::string& model, const DetectOptions& options)
    : VideoDetector(EarlyExitModel::load(model, {.threads = options.threads}), options) {}

}  // namespace offramp
