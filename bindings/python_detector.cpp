#include "python_detector.h"

#include <atomic>

namespace offramp::python {
namespace {

thread_local py::handle lent_image;

py::module_ adapters() { return py::module_::import("offramp._boxes"); }

py::object only_picture(const py::object& found) { return adapters().attr("only_picture")(found); }

class CallableModel : public DetectorModel {
 public:
  CallableModel(py::handle callable, ModelInfo info, bool bgr)
      : DetectorModel(std::move(info)),
        callable_(callable),
        is_ultralytics_(adapters().attr("is_ultralytics_model")(callable).cast<bool>()),
        bgr_(bgr) {}

  void prepare(const DetectorSettings& settings) const override {
    as_function(settings).detector().prepare(settings);
  }

  std::vector<Detection> detect(const FrameView& frame, std::span<const Box> regions,
                                const DetectorSettings& settings) const override {
    const Lending whole_frames_only(regions.empty() ? lent_image : py::handle());
    return as_function(settings).detector().detect(frame, regions, settings);
  }

 private:
  Model as_function(const DetectorSettings& settings) const {
    return function_model([this, settings](const FrameView& frame) {
      const py::gil_scoped_acquire gil;
      return adapters().attr("to_detections")(call(frame, settings.min_score)).cast<std::vector<Detection>>();
    });
  }

  py::object call(const FrameView& frame, float min_score) const {
    if (is_ultralytics_)
      return only_picture(callable_(to_array(frame, true), "conf"_a = min_score, "verbose"_a = false));
    if (lent_image) return only_picture(callable_(lent_image));
    const py::object image = to_array(frame, bgr_);
    py::object found = only_picture(callable_(image));
    if (bgr_ || !adapters().attr("was_taken_for_bgr")(image, found).cast<bool>()) return found;
    bgr_ = true;
    return call(frame, min_score);
  }

  py::handle callable_;
  bool is_ultralytics_;
  mutable std::atomic<bool> bgr_;
};

}  // namespace

Lending::Lending(py::handle image) : outer_(std::exchange(lent_image, image)) {}

Lending::~Lending() { lent_image = outer_; }

ModelInfo describe_callable(const py::handle& callable) {
  ModelInfo info{.name = "the gate's detector"};
  std::tie(info.labels, info.usual_min_score) =
      adapters().attr("describe")(callable).cast<std::pair<std::vector<std::string>, float>>();
  return info;
}

Model callable_model(const py::handle& callable, const ModelInfo& info, const std::string& format) {
  return Model(std::make_shared<CallableModel>(callable, info, format == "bgr"));
}

}  // namespace offramp::python
