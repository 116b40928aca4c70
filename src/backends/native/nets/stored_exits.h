#pragma once

#include "backends/native/nets/model_parts.h"

// Exits to and from the entries of an `ExitsFile`.
namespace offramp {

/// A detector's own TEEMs, which must all fit; or else those of the shipped ones that do.
/// Also its own tiny TEEM, if it has one.
void attach_temporal_exits(ModelParts& parts, const Backend& backend);

/// A classifier's trained exits and head. Without any, it gets a glance that shares its `last_layer`.
void attach_classifier_exits(ModelParts& parts, const Weights& last_layer, const Backend& backend);

Json describe_teem(int stage, const Backbone& backbone);
Json describe_exit(const ClassifierExit& exit, const Backbone& backbone);

}  // namespace offramp
