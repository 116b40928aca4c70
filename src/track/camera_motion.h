#pragma once

#include <vector>

#include "track/patch.h"

namespace offramp {

/// How far the whole picture has moved since a reference frame, from a vote of patches spread over it.
class CameraMotion {
 public:
  /// `objects` move of their own accord, and get no vote.
  void set_reference(const Grey& picture, const Box& bounds, const std::vector<Box>& objects);
  /// Returns the movement since the last call.
  Eigen::Vector2f follow(const Grey& picture);

  const Eigen::Vector2f& offset() const { return offset_; }

 private:
  struct Landmark {
    Box box;
    Patch patch;
  };

  std::vector<Landmark> landmarks_;
  Eigen::Vector2f offset_{0, 0}, last_step_{0, 0};
};

}  // namespace offramp
