#include "convert.h"
#include "models/backends.h"
#include "offramp/engine.h"
#include "offramp/error.h"

namespace offramp::python {
namespace {

/// Later calls take precedence, so a base class comes first.
template <class Exception>
py::handle bind_error(py::module_& module, const char* name, const py::object& bases) {
  static const py::handle type = py::exception<Exception>(module, name, bases).release();
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const Exception& error) {
      PyErr_SetObject(type.ptr(), decode_name(error.what()).ptr());
    }
  });
  return type;
}

}  // namespace
}  // namespace offramp::python

PYBIND11_MODULE(_core, module) {
  using namespace offramp;
  using namespace offramp::python;
  const py::handle error = bind_error<Error>(module, "Error", py::make_tuple(py::handle(PyExc_Exception)));
  bind_error<InputError>(module, "InputError", py::make_tuple(error, py::handle(PyExc_ValueError)));
  bind_error<ModelError>(module, "ModelError", py::make_tuple(error));
  bind_error<DownloadError>(module, "DownloadError", py::make_tuple(error));
  bind_error<WriteError>(module, "WriteError", py::make_tuple(error));
  module.def("instruction_sets", &instruction_sets,
             "The instruction sets that the kernels can use, the one in use first.");
  module.def("_locate_openvino", &locate_openvino, "library"_a);
  bind_temporal_policy(module);
  bind_exit_policies(module);
  bind_model(module);
  bind_video_results(module);
  bind_gate_training(module);
  bind_cameras(module);
  bind_frames(module);
  bind_video(module);
  bind_compare(module);
  bind_classifier(module);
  bind_server(module);
}
