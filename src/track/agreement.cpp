#include "offramp/agreement.h"

#include <cmath>
#include <map>

#include "offramp/error.h"

namespace offramp {
namespace {

bool all_named(const Timeline& timeline) {
  const auto named = [](const Detection& box) {
    return box.label.find_first_not_of("0123456789") != std::string::npos;
  };
  return std::ranges::all_of(timeline, [&](const auto& boxes) { return std::ranges::all_of(boxes, named); });
}

Timeline numbered_by_name(Timeline timeline, std::map<std::string, int>& ids) {
  for (std::vector<Detection>& boxes : timeline) {
    for (Detection& box : boxes) box.class_id = ids.try_emplace(box.label, ids.size()).first->second;
  }
  return timeline;
}

double tally_all(const Timeline& shown, const Timeline& reference, float min_score) {
  AgreementTally tally(min_score);
  for (size_t frame = 0; frame < shown.size(); ++frame) tally.add(shown[frame], reference, frame);
  return tally.agreement();
}

float faint_score(float min_score) { return min_score / kUsualMinScore * kFaintScore; }

bool is_vehicle(const Detection& box) {
  return box.label == "car" || box.label == "bus" || box.label == "truck";
}

bool has_partner(const std::vector<Detection>& boxes, const Detection& box, float least_score,
                 float least_overlap) {
  return std::ranges::any_of(boxes, [&](const Detection& other) {
    return other.score >= least_score && iou(other.box, box.box) >= least_overlap && same_class(other, box);
  });
}

}  // namespace

bool same_class(const Detection& a, const Detection& b) {
  return a.class_id == b.class_id || (is_vehicle(a) && is_vehicle(b));
}

std::vector<int> match_shown(std::span<const Detection> shown, std::span<const Detection> reference) {
  std::vector<int> partners(reference.size(), -1);
  std::vector<bool> taken(shown.size());
  for (size_t index = 0; index < reference.size(); ++index) {
    float best = std::nextafter(0.5F, 0.0F);
    for (size_t other = 0; other < shown.size(); ++other) {
      if (taken[other] || !same_class(shown[other], reference[index])) continue;
      if (const float overlap = iou(shown[other].box, reference[index].box); overlap > best) {
        best = overlap;
        partners[index] = static_cast<int>(other);
      }
    }
    if (partners[index] >= 0) taken[partners[index]] = true;
  }
  return partners;
}

BoxCounts& BoxCounts::operator+=(const BoxCounts& other) {
  shown += other.shown, steady += other.steady, moving += other.moving;
  return *this;
}

double agreement(const BoxCounts& unmatched, const BoxCounts& all) {
  const auto matched = [](double missing, double total) {
    return total > 0 ? std::max(1 - missing / total, 0.0) : 1;
  };
  const double precision = matched(unmatched.shown, all.shown);
  const double recall =
      std::min(matched(unmatched.steady, all.steady), matched(unmatched.moving, all.moving));
  return recall > 0 ? 2 * recall * precision / (recall + precision) : 0;
}

BoxCounts count_reference_box(const Timeline& reference, size_t frame, const Detection& box,
                              float min_score) {
  constexpr size_t kMovedWithin = 25;
  if (box.score < min_score || has_partner(reference[frame], box, std::nextafter(box.score, 2.0F), 0.8F))
    return {};
  // An index before the first frame wraps round to one past the last.
  for (const size_t other : {frame - 1, frame + 1}) {
    if (other < reference.size() && !has_partner(reference[other], box, min_score, 0.3F)) return {};
  }
  for (const size_t other : {frame - kMovedWithin, frame + kMovedWithin}) {
    if (other < reference.size() && has_partner(reference[other], box, faint_score(min_score), 0.7F))
      return {.steady = 1};
  }
  return {.steady = 1, .moving = 1};
}

void AgreementTally::add(std::span<const Detection> shown, const Timeline& reference, size_t frame) {
  std::vector<Detection> boxes = reference[frame];
  std::erase_if(boxes, [&](const Detection& box) { return box.score < faint_score(min_score_); });
  sort_best_first(boxes);
  const std::vector<int> partners = match_shown(shown, boxes);
  all_.shown += static_cast<double>(shown.size());
  unmatched_.shown += static_cast<double>(shown.size());
  for (size_t index = 0; index < boxes.size(); ++index) {
    const BoxCounts box = count_reference_box(reference, frame, boxes[index], min_score_);
    all_ += box;
    unmatched_ += partners[index] < 0 ? box : BoxCounts{.shown = -1};
  }
}

double agreement(const Timeline& shown, const Timeline& reference, float min_score) {
  checked("the minimum score", min_score, 0, 1);
  if (shown.size() != reference.size()) {
    throw InputError("there are results for ", shown.size(), " frames but a reference for ",
                     reference.size());
  }
  if (!all_named(shown) || !all_named(reference)) return tally_all(shown, reference, min_score);
  // Two streams of a detector that gives only names may have numbered them differently.
  std::map<std::string, int> ids;
  return tally_all(numbered_by_name(shown, ids), numbered_by_name(reference, ids), min_score);
}

}  // namespace offramp
