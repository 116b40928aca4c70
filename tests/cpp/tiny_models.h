#pragma once

#include "base/files.h"
#include "base/json.h"
#include "offramp/model.h"

// Networks of a few thousand random weights, and a picture, for tests that must not download anything.
// A layout is a JSON object that gives each tensor as [the size of its values, its shape...].
namespace offramp::tiny {

/// The wide one has a layer that is large enough for int8.
enum class Kind { classifier, wide_classifier, detr, faster_rcnn };

inline constexpr int kClasses = 3;
inline constexpr int kSize = 32;

Json weights_layout(Kind kind);
Json config(Kind kind);
void write_weights(const fs::path& folder, const Json& layout);

// What training would leave beside the weights: a `description`, and the layout of its `tensors`.
Json exits(const EarlyExitModel& model);
Json calibration(const EarlyExitModel& classifier);
Json gate();
void write_trained(const fs::path& file, const Json& trained);

/// Writes a whole model with exits, and loads it.
EarlyExitModel make_model(const fs::path& folder, Kind kind);

/// 16 x 8 grey pixels, with `extra` after the first marker.
std::string jpeg(const std::string& extra = "");

}  // namespace offramp::tiny
