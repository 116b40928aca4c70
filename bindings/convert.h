#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include <optional>

#include "offramp/frame.h"
#include "offramp/model.h"
#include "offramp/progress.h"

namespace offramp::python {

namespace py = pybind11;
using py::literals::operator""_a;

/// A NumPy array, torch tensor or PIL image as a frame. The pixels are copied only if they are not
/// laid out in rows. `format` is "rgb", "bgr", "nv12" or "i420". Destroy it with the GIL held.
Picture to_picture(const py::object& image, const std::string& format);

/// Lets Ctrl-C cancel, and calls `callback(task, done, total)` unless it is None. It takes the GIL itself.
Progress interruptible(const py::object& callback = py::none());

/// Issues a `RuntimeWarning`. It takes the GIL itself.
void warn(const std::string& message);

/// Text that holds a file name, which need not be UTF-8.
py::str decode_name(const std::string& text);

/// A model, or the name or path of one to load.
EarlyExitModel to_model(const py::object& model, int threads);

void bind_policies(py::module_& module);
void bind_model(py::module_& module);
void bind_video(py::module_& module);

}  // namespace offramp::python
