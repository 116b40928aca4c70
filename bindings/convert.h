#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>
#include <pybind11/typing.h>

#include <optional>

#include "offramp/frame.h"
#include "offramp/progress.h"
#include "offramp/video_detector.h"

namespace offramp::python {

namespace py = pybind11;
using py::literals::operator""_a;

using Path = std::filesystem::path;
using Paths = std::variant<Path, std::vector<Path>>;
using Names = std::variant<std::string, std::vector<std::string>>;

template <class Item>
std::vector<Item> to_list(const std::variant<Item, std::vector<Item>>& given) {
  return given.index() == 0 ? std::vector{std::get<0>(given)} : std::get<1>(given);
}

inline std::vector<std::string> to_list(const std::optional<Names>& given) {
  return given ? to_list(*given) : std::vector<std::string>{};
}

inline bool is_path(const py::handle& source) {
  return py::isinstance<py::str>(source) || py::isinstance<py::bytes>(source) ||
         py::hasattr(source, "__fspath__");
}

/// One field of each row, as an array.
template <class Row, class Value>
py::array_t<Value> column(const std::vector<Row>& rows, Value Row::* field) {
  py::array_t<Value> values(std::ssize(rows));
  std::transform(rows.begin(), rows.end(), values.mutable_data(), std::mem_fn(field));
  return values;
}

/// A NumPy array, torch tensor or PIL image as a frame. The pixels are copied only if they are not
/// laid out in rows. `format` is "rgb", "bgr", "nv12" or "i420". Destroy it with the GIL held.
Picture to_picture(const py::object& image, const std::string& format);

/// The same, or the picture at a path.
Picture load_picture(const py::object& image, const std::string& format);

using FloatArray = py::array_t<float, py::array::c_style | py::array::forcecast>;
std::vector<Box> to_boxes(const FloatArray& corners);

/// A copy, of the shape (H, W, 3).
py::array_t<uint8_t> to_array(const FrameView& frame, bool bgr = false);

/// Throws `InputError` unless it is "rgb" or "bgr".
void check_decoded_format(const std::string& format);

/// None, a picture's path, or an array of bytes or booleans. The result owns its pixels, and needs no GIL.
Picture to_mask(const py::object& mask);

/// Refuses one picture or path, which would otherwise be taken apart into rows or letters.
py::iterator iterate_pictures(const py::object& images);

/// Lets Ctrl-C cancel, and calls `callback(task, done, total)` unless it is None. It takes the GIL itself.
Progress interruptible(const py::object& callback = py::none());

/// Issues a `RuntimeWarning`. It takes the GIL itself.
void warn(const std::string& message);

/// Text that holds a file name, which need not be UTF-8.
py::str decode_name(const std::string& text);

/// A model, or the name or path of one to load.
Model to_model(const py::object& model, int threads);

using AnyModel = std::variant<Model, EarlyExitModel>;
AnyModel most_specific(const Model& model);

/// One for all classes, or one for each that is named, with "*" for the others. Text is as on the command
/// line.
using MinScore =
    std::optional<std::variant<float, std::map<std::variant<int, std::string>, float>, std::string>>;
void set_min_scores(const MinScore& given, DetectOptions& options);

void bind_temporal_policy(py::module_& module);
void bind_exit_policies(py::module_& module);
void bind_classifier(py::module_& module);
void bind_model(py::module_& module);
void bind_video_results(py::module_& module);
void bind_gate_training(py::module_& module);
void bind_compare(py::module_& module);
void bind_frames(py::module_& module);
void bind_video(py::module_& module);
void bind_cameras(py::module_& module);
void bind_server(py::module_& module);

}  // namespace offramp::python
