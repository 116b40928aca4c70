#include "gate/seen_view.h"

#include "track/background_model.h"

namespace offramp {
namespace {

constexpr int kColourFloor = 4;  // Grey levels.

}  // namespace

void Change::lower_to(const Change& other) {
  for (const auto map : {&Change::levels, &Change::solid, &Change::edges, &Change::colour})
    this->*map = (this->*map).min(other.*map);
}

SeenView::SeenView(const MotionFrame& frame)
    : luma_(frame.luma),
      blue_(frame.blue),
      red_(frame.red),
      slack_(slack(luma_)),
      wide_slack_(wide_slack(luma_)),
      camera_(frame.camera),
      exposure_(frame.exposure) {}

void SeenView::move_to(const MotionFrame& frame) {
  const Eigen::Vector2i step = pixel_step(camera_, frame.camera),
                        colour_step = pixel_step(camera_ / 2, frame.camera / 2);
  luma_ = brightened(luma_, std::exp(frame.exposure - exposure_));
  shift(luma_, step.x(), step.y(), frame.luma);
  shift(slack_, step.x(), step.y(), slack_);
  shift(wide_slack_, step.x(), step.y(), wide_slack_);
  shift(blue_, colour_step.x(), colour_step.y(), frame.blue);
  shift(red_, colour_step.x(), colour_step.y(), frame.red);
  camera_ = frame.camera;
  exposure_ = frame.exposure;
}

void SeenView::update(const MotionFrame& frame, const std::vector<Box>& regions,
                      const std::vector<Box>& vacated) {
  if (regions.empty()) {
    *this = SeenView(frame);
    return;
  }
  move_to(frame);
  for (const Box& box : vacated)
    within(luma_, box) =
        (within(frame.foreground, box) == 0).select(within(frame.luma, box), within(luma_, box));
  for (const Box& box : regions) within(luma_, box) = within(frame.luma, box);
  for (const std::vector<Box>* boxes : {&vacated, &regions}) {
    for (const Box& box : *boxes) {
      const Box half = box.scaled(0.5F, 0.5F);
      within(blue_, half) = within(frame.blue, half);
      within(red_, half) = within(frame.red, half);
    }
  }
  slack_ = slack(luma_);
  wide_slack_ = wide_slack(luma_);
}

Change SeenView::change_in(const MotionFrame& frame, const Floats& watched) const {
  if (!pixel_step(camera_, frame.camera).isZero()) {
    SeenView aligned = *this;
    aligned.move_to(frame);
    return aligned.change_in(frame, watched);
  }
  const Grey seen = brightened(luma_, std::exp(frame.exposure - exposure_));
  const int floor = frame.noise_floor(), colour_floor = kColourFloor + floor / 4;
  return {cell_means(difference(frame.luma, seen, slack_, floor), kCell) * watched,
          cell_means(difference(frame.luma, seen, wide_slack_, 2 * floor), kCell) * watched,
          cell_means(edge_difference(frame.luma, seen, slack_, floor / 2 + 1), kCell) * watched,
          (cell_means(difference(frame.blue, blue_, colour_floor), kCell / 2) +
           cell_means(difference(frame.red, red_, colour_floor), kCell / 2)) *
              watched};
}

}  // namespace offramp
