#include "track/camera_motion.h"

namespace offramp {
namespace {

constexpr int kColumns = 4, kRows = 3;
constexpr float kLandmarkSide = 40;
constexpr int kReach = 5;
constexpr float kLeastContrast = 3;
/// In pixels. Less than this is noise, or wind in a tree.
constexpr float kLeastOffset = 0.3F;
constexpr float kAgreeingPixels = 2.5F;

Patch levelled(const Patch& patch, const Patch& like) { return patch + (like.mean() - patch.mean()); }

}  // namespace

void CameraMotion::set_reference(const Grey& picture, const Box& bounds, const std::vector<Box>& objects) {
  offset_.setZero();
  landmarks_.clear();
  const float half = std::min({kLandmarkSide, bounds.width() / kColumns, bounds.height() / kRows}) / 2;
  for (int row = 0; row < kRows; ++row) {
    for (int column = 0; column < kColumns; ++column) {
      const Box box =
          Box{-half, -half, half, half}.moved((static_cast<float>(column) + 0.5F) * bounds.x2 / kColumns,
                                              (static_cast<float>(row) + 0.5F) * bounds.y2 / kRows);
      const auto hides = [&](const Box& object) { return object.intersection(box).area() > box.area() / 3; };
      const Patch patch = patch_of(picture, box);
      if (std::ranges::none_of(objects, hides) && contrast(patch, Patch::Ones()) > kLeastContrast) {
        landmarks_.push_back({box, patch});
      }
    }
  }
}

Eigen::Vector2f CameraMotion::follow(const Grey& picture) {
  const Patch even = Patch::Ones();
  const auto count = std::ssize(landmarks_);
  if (count < 2) return {0, 0};
  Floats votes = offset_.replicate(1, count);
  Eigen::Index unmoved = 0;
  // Once half have not moved, the others cannot change the median.
  for (Eigen::Index index = 0; index < count && 2 * unmoved <= count; ++index) {
    const Landmark& landmark = landmarks_[index];
    Box box = landmark.box.moved(offset_.x(), offset_.y());
    Patch seen = patch_of(picture, box);
    const Patch expected = levelled(landmark.patch, seen);
    const float texture = contrast(expected, even);
    if (mismatch(expected, seen, even) > 0.15F * texture) {
      box = search(picture, expected, even, box.moved(last_step_.x() / 2, last_step_.y() / 2), kReach,
                   0.1F * texture);
      seen = patch_of(picture, box);
    }
    box = refine(expected, seen, even, box, false);
    votes.col(index) << box.x1 - landmark.box.x1, box.y1 - landmark.box.y1;
    unmoved += (votes.col(index).matrix() - offset_).norm() < kLeastOffset ? 1 : 0;
  }
  const Eigen::Vector2f voted(median(votes.row(0)), median(votes.row(1)));
  const auto agreeing =
      ((votes.colwise() - voted.array()).abs().colwise().maxCoeff() < kAgreeingPixels).count();
  const bool moved = 2 * agreeing > count && (voted - offset_).norm() >= kLeastOffset;
  last_step_ = moved ? Eigen::Vector2f(voted - offset_) : Eigen::Vector2f(0, 0);
  offset_ += last_step_;
  return last_step_;
}

}  // namespace offramp
