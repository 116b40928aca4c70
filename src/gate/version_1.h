#pragma once

#include "gate/tiny_teem.h"

// The first exit as version 1 of its file has it. Its features were others, and were known by position.
namespace offramp {

int version_1_features(Subject subject);

/// One network that gives the mean of the logits of `stored`, on today's features, and of `shipped`,
/// which knows what `stored` never saw: later runs, regions, and boxes near the minimum score.
TinyTeem::Network migrated(Subject subject, const TinyTeem::Network& stored,
                           const TinyTeem::Network& shipped);

}  // namespace offramp
