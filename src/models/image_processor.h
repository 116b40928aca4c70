#pragma once

#include "base/json.h"
#include "image/resample.h"

namespace offramp {

/// Throws `ModelError`, naming `origin`, for a deviation that nothing can be divided by.
Normalisation checked_normalisation(const Normalisation& normalisation, const std::string& origin);

/// From the fields of transformers' `preprocessor_config.json`. Its processors differ in whether they
/// normalise `by_default`.
Normalisation read_normalisation(const Json& processor, bool by_default, const std::string& origin);

}  // namespace offramp
