#pragma once

#include <map>
#include <set>

#include "offramp/video_detector.h"
#include "track/mask.h"

namespace offramp {

/// Turns one stream's boxes into those that a user asked for: by class, place and score.
class DetectionFilter {
 public:
  DetectionFilter(const Model& model, const DetectOptions& options);

  /// Those of the wanted classes and places that score `least` or more: named, clipped and best first.
  std::vector<Detection> operator()(std::vector<Detection> boxes, Size frame, float least);

  /// Drops the boxes that fall short of their class's minimum.
  std::vector<Detection> reported(std::vector<Detection> boxes) const;
  /// The lowest of any class.
  float least_reported_score() const;
  /// Fainter boxes do not even keep a track alive.
  float least_useful_score() const;

  /// A box's score on the gate's scale, which is bent so that its class's minimum lies at `kUsualMinScore`.
  float strength(const Detection& found) const;
  /// With that for their scores: best first, and without the boxes that are too faint to be of use.
  std::vector<Detection> to_gate_scores(std::vector<Detection> boxes) const;

  const Mask& mask() const { return mask_; }

 private:
  /// A model that knows its classes has them keyed by id alone.
  std::vector<std::string> keys_of(const std::string& name) const;
  template <class Keyed>
  auto find(const Keyed& classes, const Detection& found) const;
  float min_score(const Detection& found) const;
  void name(Detection& found);

  Model model_;
  Mask mask_;
  float min_score_;
  std::set<std::string> classes_;
  std::map<std::string, float> class_min_scores_;
  std::string named_class_;  ///< One that was asked for by a name which only the boxes' labels can match.
  std::map<std::string, int> ids_of_labels_;
};

}  // namespace offramp
