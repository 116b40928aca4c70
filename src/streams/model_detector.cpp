#include "streams/model_detector.h"

#include <ATen/core/Tensor.h>

#include "backends/native/nets/model_parts.h"
#include "backends/native/ops/thread_scope.h"
#include "offramp/agreement.h"
#include "streams/detection_filter.h"
#include "streams/stream_method.h"
#include "streams/tracking_gate.h"

namespace offramp {

Detector model_detector(const EarlyExitModel& model, const DetectOptions& options) {
  check_detect_options(model, options);
  return [model, size = options.size, threads = options.threads,
          filter = DetectionFilter(model, options.classes, std::min(options.min_score, kFaintScore))](
             const FrameView& frame) {
    const ThreadScope scope(threads);
    const at::Tensor input = model.preprocess(frame, size);
    std::vector<at::Tensor> features;
    return filter(model.detect(input, features), size_of(input), frame.size);
  };
}

void check_detect_options(const EarlyExitModel& model, const DetectOptions& options) {
  model.parts().require_detector();
  check_input_size(options.size);
  resolve_threads(options.threads);
}

GateOptions gate_options(const EarlyExitModel& model, const DetectOptions& options) {
  // The gate may spend only what the precision leaves of the budget. A value out of range goes on to be
  // refused.
  const double rounding_loss =
      options.agreement < 0.5 || options.agreement > 1 ? 0 : 1 - model.precision_agreement().value_or(1);
  return {.min_score = options.min_score,
          .mask = options.mask,
          .agreement = options.agreement + std::min(rounding_loss, std::max(0.0, 1 - options.agreement)),
          .max_age = options.max_age,
          .entropy_threshold = options.entropy_threshold};
}

std::unique_ptr<DetectionStream::Method> automatic_gate(Detector detector, const EarlyExitModel& model,
                                                        const DetectOptions& options) {
  return tracking_gate(std::move(detector), model.parts().tiny_teem(), gate_options(model, options));
}

}  // namespace offramp
