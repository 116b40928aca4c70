#include "track/mask.h"

#include "offramp/error.h"

namespace offramp {

Mask::Mask(const Picture& mask) {
  if (mask.view.size == Size{}) return;
  const SmallFrame small(mask.view);
  const Grey shades = within(small.luma, small.bounds);
  if (shades.maxCoeff() == 0) throw InputError("the mask is all black; paint white where objects count");
  inside_ = (shades > shades.maxCoeff() / 2).cast<uint8_t>();
}

bool Mask::touches(const Box& part) const {
  return inside_.size() == 0 || within(inside_, part.scaled(inside_.cols(), inside_.rows())).any();
}

void Mask::filter(std::vector<Detection>& boxes, Size frame) const {
  constexpr float kPoint = 1e-5F;
  std::erase_if(boxes, [&](const Detection& found) {
    const Box& box = found.box;
    return !touches(Box{-kPoint, -kPoint, kPoint, kPoint}.moved((box.x1 + box.x2) / 2 / frame.width,
                                                                (box.y1 + box.y2) / 2 / frame.height));
  });
}

Floats Mask::cells(const SmallFrame& frame) const {
  return Floats::NullaryExpr(
      frame.luma.rows() / kCell, frame.luma.cols() / kCell, [&](Eigen::Index y, Eigen::Index x) {
        return touches(Box{0, 0, 1, 1}.moved(x, y).scaled(kCell / frame.bounds.x2, kCell / frame.bounds.y2))
                   ? 1.0F
                   : 0.0F;
      });
}

}  // namespace offramp
