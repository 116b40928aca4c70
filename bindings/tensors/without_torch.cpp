#include "models/backends.h"
#include "tensors.h"

namespace offramp::python {

// No `EarlyExitModel` can be made, so its methods are not missed.
void bind_tensors(py::module_& module, EarlyExitClass& /*built_in*/) {
  module.def("roi_align", [](const py::args& /*arguments*/, const py::kwargs& /*options*/) {
    throw_needs_torch("roi_align");
  });
}

}  // namespace offramp::python
