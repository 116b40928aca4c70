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

double tally_all(const Timeline& shown, const Timeline& reference) {
  AgreementTally tally;
  for (size_t frame = 0; frame < shown.size(); ++frame) tally.add(shown[frame], reference, frame);
  return tally.agreement();
}

}  // namespace

std::vector<int> match_shown(std::span<const Detection> shown, std::span<const Detection> reference) {
  std::vector<int> partners(reference.size(), -1);
  std::vector<bool> taken(shown.size());
  for (size_t index = 0; index < reference.size(); ++index) {
    float best = std::nextafter(0.5F, 0.0F);
    for (size_t other = 0; other < shown.size(); ++other) {
      if (taken[other] || shown[other].class_id != reference[index].class_id) continue;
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
  shown += other.shown, sure += other.sure, moving += other.moving;
  return *this;
}

double agreement(const BoxCounts& unmatched, const BoxCounts& all) {
  const auto matched = [](double missing, double total) {
    return total > 0 ? std::max(1 - missing / total, 0.0) : 1;
  };
  const double precision = matched(unmatched.shown, all.shown);
  const double recall = std::min(matched(unmatched.sure, all.sure), matched(unmatched.moving, all.moving));
  return recall > 0 ? 2 * recall * precision / (recall + precision) : 0;
}

bool is_moving(const Timeline& reference, size_t frame, const Detection& box) {
  constexpr size_t kFrames = 25;
  const auto rests_in = [&](size_t other) {
    return other < reference.size() && std::ranges::any_of(
                                           reference[other],
                                           [&](const Detection& there) {
                                             return there.class_id == box.class_id &&
                                                    iou(there.box, box.box) >= 0.7F;
                                           });
  };
  return !rests_in(frame + kFrames) && !(frame >= kFrames && rests_in(frame - kFrames));
}

void AgreementTally::add(std::span<const Detection> shown, const Timeline& reference, size_t frame) {
  std::vector<Detection> boxes = reference[frame];
  std::ranges::stable_sort(boxes, std::greater(), &Detection::score);
  const std::vector<int> partners = match_shown(shown, boxes);
  all_.shown += static_cast<double>(shown.size());
  unmatched_.shown += static_cast<double>(shown.size());
  for (size_t index = 0; index < boxes.size(); ++index) {
    const bool sure = boxes[index].score >= kSureScore;
    const BoxCounts box{0, sure ? 1.0 : 0, sure && is_moving(reference, frame, boxes[index]) ? 1.0 : 0};
    all_ += box;
    unmatched_ += partners[index] < 0 ? box : BoxCounts{.shown = -1};
  }
}

double agreement(const Timeline& shown, const Timeline& reference) {
  if (shown.size() != reference.size()) {
    throw InputError("there are results for ", shown.size(), " frames but a reference for ",
                     reference.size());
  }
  if (!all_named(shown) || !all_named(reference)) return tally_all(shown, reference);
  // Two streams of a detector that gives only names may have numbered them differently.
  std::map<std::string, int> ids;
  return tally_all(numbered_by_name(shown, ids), numbered_by_name(reference, ids));
}

}  // namespace offramp
