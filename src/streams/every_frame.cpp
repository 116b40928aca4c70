#include "streams/stream_method.h"

namespace offramp {
namespace {

class EveryFrame : public DetectionStream::Method {
 public:
  EveryFrame(const Model& model, const DetectOptions& options) : detector_(model, options, false) {}

  void process(const FrameView& frame, FrameResult& result, DetectStats& stats) override {
    result.detections = detector_.filter.reported(detector_(frame, stats));
  }

  void reset() override {}

 private:
  StreamDetector detector_;
};

}  // namespace

std::unique_ptr<DetectionStream::Method> every_frame(const Model& model, const DetectOptions& options) {
  return std::make_unique<EveryFrame>(model, options);
}

}  // namespace offramp
