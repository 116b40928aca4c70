#pragma once

#include "offramp/agreement.h"

namespace offramp {

/// Boxes without a partner in one frame, as found or as foreseen.
struct Mistakes {
  BoxCounts tracked;    ///< At tracks.
  BoxCounts untracked;  ///< Objects that no track is near.
};

}  // namespace offramp
