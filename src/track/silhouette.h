#pragma once

#include "track/patch.h"

namespace offramp {

/// How the foreground lies in and around a box.
struct Silhouette {
  Silhouette(const Grey& foreground, const Box& box);

  float inside = 0, around = 0;  ///< The shares that are foreground.
  Patch mask = Patch::Zero();
};

}  // namespace offramp
