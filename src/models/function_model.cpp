#include <cmath>

#include "image/crop.h"
#include "offramp/error.h"
#include "offramp/model.h"

namespace offramp {
namespace {

class FunctionModel : public DetectorModel {
 public:
  FunctionModel(Detector detector, ModelInfo info)
      : DetectorModel(std::move(info)), detector_(std::move(detector)) {}

  std::vector<Detection> detect(const FrameView& frame, std::span<const Box> regions,
                                const DetectorSettings& /*settings*/) const override {
    return detect_in_crops(frame, regions, [&](const FrameView& crop) {
      std::vector<Detection> boxes = detector_(crop);
      for (const Detection& found : boxes) check(found);
      return boxes;
    });
  }

  void prepare(const DetectorSettings& settings) const override {
    if (settings.size != 0)
      throw InputError(info().name, " chooses the size of its own input; leave the size out");
  }

 private:
  static void check(const Detection& found) {
    const Box& box = found.box;
    if (!std::isfinite(box.width() + box.height()) || box.width() < 0 || box.height() < 0) {
      throw InputError("the detector gave the box ", box.x1, ", ", box.y1, ", ", box.x2, ", ", box.y2,
                       "; expected x1, y1, x2, y2 in pixels");
    }
    checked("a score from the detector", found.score, 0, 1);
  }

  Detector detector_;
};

}  // namespace

Model function_model(Detector detector, ModelInfo info) {
  if (!detector) throw InputError("the gate was given no detector");
  if (info.name.empty()) info.name = "the gate's detector";
  return Model(std::make_shared<FunctionModel>(std::move(detector), std::move(info)));
}

}  // namespace offramp
