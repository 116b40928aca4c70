// Stands in for the built-in networks in a build without LibTorch.
#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "hub/catalogue.h"
#include "models/backends.h"
#include "offramp/activation_maps.h"

namespace offramp {
namespace {

constexpr const char* kHowToGetIt = "install Offramp again without OFFRAMP_TORCH=OFF";

}  // namespace

void throw_needs_torch(const std::string& what) {
  throw ModelError(what, " needs LibTorch, which this build lacks; ", kHowToGetIt);
}

Model open_built_in(const std::string& name, const LoadOptions& /*options*/) {
  if (name == kDefaultDetector) {
    throw ModelError("this build has no built-in detector. To get one, run `pip install ultralytics` and ",
                     ultralytics_export_line("yolo11n.pt"), ", and use `--model yolo11n.onnx`. For ", name,
                     ", ", kHowToGetIt);
  }
  if (std::ranges::count(catalogue_names(), name) > 0) throw_needs_torch(name);
  if (!fs::exists(name)) throw ModelError("there is no model, folder or file named '", name, "'");
  throw_needs_torch(name + " is no ONNX or OpenVINO model, and any other");
}

std::string torch_version() { return ""; }

void check_device(const std::string& name) {
  if (parse_device(name) == Device::cuda) throw_needs_torch("the device cuda");
}

Precision usual_precision(Device /*device*/) { return Precision::f32; }

bool has_cuda_graphs() { return false; }

EarlyExitModel::EarlyExitModel(const Model& model) : Model(model) { throw_needs_torch("this"); }

std::vector<ActivationMap> activation_maps(const EarlyExitModel& /*model*/, const FrameView& /*current*/,
                                           const FrameView& /*reference*/, int /*size*/, int /*threads*/) {
  throw_needs_torch("an activation map");
}

}  // namespace offramp
