#pragma once

#include "../convert.h"

namespace offramp::python {

using EarlyExitClass = py::class_<EarlyExitModel, Model>;

/// All that takes or gives a torch tensor.
void bind_tensors(py::module_& module, EarlyExitClass& built_in);

}  // namespace offramp::python
