#include "track/background_model.h"

#include <cmath>
#include <utility>

namespace offramp {
namespace {

constexpr int kCell = SmallFrame::kCell;
constexpr int kColourFloor = 4;

/// Every fifth cell is plenty for a median.
float typical(const Floats& cells) {
  constexpr int kEvery = 5;
  return median(Eigen::Map<const Eigen::ArrayXf, 0, Eigen::InnerStride<kEvery>>(
      cells.data(), (cells.size() + kEvery - 1) / kEvery));
}

}  // namespace

BackgroundModel::BackgroundModel(const SmallFrame& first)
    : frame_(first), reference_(first), empty_scene_(first.luma) {
  changed = changed_edges = moving = foreground = Grey::Zero(first.luma.rows(), first.luma.cols());
  changed_colour = cell_means(changed, kCell);
  measure_slack();
}

int BackgroundModel::floor() const { return std::min(static_cast<int>(5 + 2 * noise_), 64); }

void BackgroundModel::measure_slack() {
  slack_ = slack(reference_.luma);
  wide_slack_ = wide_slack(reference_.luma);
}

void BackgroundModel::advance(SmallFrame frame) {
  Grey previous = std::exchange(frame_, std::move(frame)).luma;
  undo_camera_motion(previous);
  undo_exposure(previous);
  noise_ += (typical(cell_means(difference(frame_.luma, previous, 0), kCell)) - noise_) * 0.2F;
  find_changes(previous);
}

void BackgroundModel::undo_camera_motion(Grey& previous) {
  const Grey& luma = frame_.luma;

  camera_step_ = camera_.follow(luma);
  const Eigen::Vector2i offset = camera_.offset().array().round().cast<int>();
  const Eigen::Vector2i step = offset - shifted_;
  const Eigen::Vector2i colour_step = offset / 2 - shifted_ / 2;
  shifted_ = offset;
  if (step.isZero()) return;
  const Grey unlit = brightened(luma, 1 / gain_);
  shift(previous, step.x(), step.y(), luma);
  shift(reference_.luma, step.x(), step.y(), unlit);
  shift(empty_scene_, step.x(), step.y(), unlit);
  shift(reference_.blue, colour_step.x(), colour_step.y(), frame_.blue);
  shift(reference_.red, colour_step.x(), colour_step.y(), frame_.red);
  measure_slack();
}

void BackgroundModel::undo_exposure(Grey& previous) {
  constexpr float kDark = 8;  // Keeps the ratio of two blacks near 1.
  const float gain = std::clamp(
      typical((cell_means(frame_.luma, kCell) + kDark) / (cell_means(reference_.luma, kCell) + kDark)), 0.5F,
      2.0F);
  gain_step_ = gain / std::exchange(gain_, gain);
  previous = brightened(previous, gain_step_);
}

void BackgroundModel::find_changes(const Grey& previous) {
  const Grey& luma = frame_.luma;
  const Grey reference = brightened(reference_.luma, gain_);
  changed = difference(luma, reference, slack_, floor());
  changed_anyhow = difference(luma, reference, wide_slack_, 2 * floor());
  changed_edges = edge_difference(luma, reference, slack_, floor() / 2 + 1);
  moving = difference(luma, previous, slack_, floor());
  foreground = difference(luma, brightened(empty_scene_, gain_), slack_, floor());
  const int colour_floor = kColourFloor + floor() / 4;
  changed_colour = cell_means(difference(frame_.blue, reference_.blue, colour_floor), kCell / 2) +
                   cell_means(difference(frame_.red, reference_.red, colour_floor), kCell / 2);
}

void BackgroundModel::set_reference(const std::vector<Box>& objects) {
  const Grey behind = brightened(empty_scene_, gain_);
  empty_scene_ = frame_.luma;
  for (const Box& box : objects) within(empty_scene_, box.grown(1.15F)) = within(behind, box.grown(1.15F));
  reference_ = frame_;
  measure_slack();
  camera_.set_reference(frame_.luma, frame_.bounds, objects);
  shifted_.setZero();
  gain_ = 1;
  foreground = difference(frame_.luma, empty_scene_, slack_, floor());
}

}  // namespace offramp
