#include "streams/detection_filter.h"

#include "image/crop.h"
#include "models/class_names.h"
#include "offramp/agreement.h"
#include "offramp/error.h"

namespace offramp {
namespace {

/// Bends the range of scores so that `from` comes to lie at `to`.
float rescaled(float score, float from, float to) {
  if (from == to) return score;
  if (score < from) return score / from * to;
  return from < 1 ? std::lerp(to, 1.0F, (score - from) / (1 - from)) : 1;
}

}  // namespace

DetectionFilter::DetectionFilter(const Model& model, const DetectOptions& options)
    : model_(model),
      mask_(options.mask),
      min_score_(
          checked("the minimum score", options.min_score.value_or(model.info().usual_min_score), 0, 1)) {
  const auto keys = [&](const std::string& name) {
    if (model.labels().empty() && class_key(name).find_first_not_of("0123456789") != std::string::npos)
      named_class_ = name;
    return keys_of(name);
  };
  for (const std::string& name : options.classes) {
    for (const std::string& key : keys(name)) classes_.insert(key);
  }
  for (const auto& [name, score] : options.class_min_scores) {
    for (const std::string& key : keys(name))
      class_min_scores_[key] = checked("the minimum score", score, 0, 1);
  }
}

std::vector<std::string> DetectionFilter::keys_of(const std::string& name) const {
  if (model_.labels().empty()) return {class_key(name)};
  std::vector<std::string> keys;
  for (const int id : model_.class_ids({name})) keys.push_back(std::to_string(id));
  return keys;
}

template <class Keyed>
auto DetectionFilter::find(const Keyed& classes, const Detection& found) const {
  if (classes.empty()) return classes.end();
  const auto by_label = model_.labels().empty() ? classes.find(class_key(found.label)) : classes.end();
  return by_label != classes.end() ? by_label : classes.find(std::to_string(found.class_id));
}

float DetectionFilter::min_score(const Detection& found) const {
  const auto own = find(class_min_scores_, found);
  return own == class_min_scores_.end() ? min_score_ : own->second;
}

void DetectionFilter::name(Detection& found) {
  const std::vector<std::string>& labels = model_.labels();
  if (found.class_id < 0) {
    const auto known = std::ranges::find(labels, class_key(found.label), class_key);
    found.class_id =
        known != labels.end()
            ? static_cast<int>(known - labels.begin())
            : ids_of_labels_.try_emplace(found.label, labels.size() + ids_of_labels_.size()).first->second;
  } else if (found.label.empty()) {
    if (!named_class_.empty()) {
      throw InputError("the class '", named_class_,
                       "' is a name, but the detector gives only numbers; ask for it by number");
    }
    found.label =
        found.class_id < std::ssize(labels) ? labels[found.class_id] : std::to_string(found.class_id);
  }
}

std::vector<Detection> DetectionFilter::operator()(std::vector<Detection> boxes, Size frame, float least) {
  for (Detection& found : boxes) {
    name(found);
    found.box = found.box.intersection(whole(frame));
  }
  std::erase_if(boxes, [&](const Detection& found) {
    return found.score < least || found.box.area() == 0 ||
           (!classes_.empty() && find(classes_, found) == classes_.end());
  });
  mask_.filter(boxes, frame);
  sort_best_first(boxes);
  return boxes;
}

std::vector<Detection> DetectionFilter::reported(std::vector<Detection> boxes) const {
  std::erase_if(boxes, [&](const Detection& found) { return found.score < min_score(found); });
  return boxes;
}

float DetectionFilter::least_reported_score() const {
  float least = min_score_;
  for (const auto& own : class_min_scores_) least = std::min(least, own.second);
  return least;
}

float DetectionFilter::least_useful_score() const {
  return rescaled(kFaintScore, kUsualMinScore, least_reported_score());
}

float DetectionFilter::strength(const Detection& found) const {
  return rescaled(found.score, min_score(found), kUsualMinScore);
}

std::vector<Detection> DetectionFilter::to_gate_scores(std::vector<Detection> boxes) const {
  for (Detection& found : boxes) found.score = strength(found);
  std::erase_if(boxes, [](const Detection& found) { return found.score < kFaintScore; });
  sort_best_first(boxes);
  return boxes;
}

}  // namespace offramp
