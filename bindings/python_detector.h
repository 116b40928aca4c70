#pragma once

#include "convert.h"

namespace offramp::python {

/// While it lives, a Python detector that this thread calls gets the very object that the user passed.
class Lending {
 public:
  explicit Lending(py::handle image);
  ~Lending();
  Lending(const Lending&) = delete;
  Lending& operator=(const Lending&) = delete;

 private:
  py::handle outer_;
};

/// What a Python callable tells of itself, as an Ultralytics model does.
ModelInfo describe_callable(const py::handle& callable);

/// The callable as a model. It must outlive that, which is copied without the GIL. Decoded frames reach it as
/// arrays in `format`.
Model callable_model(const py::handle& callable, const ModelInfo& info, const std::string& format);

/// A model with the options that it came with.
struct ConfiguredModel {
  Model model;
  DetectOptions options{};
};

/// From a model or its name, a `VideoDetector`, a `Gate`, or anything that a `Gate` takes. It must outlive
/// the result.
ConfiguredModel to_detector(const py::object& detector, int threads);

}  // namespace offramp::python
