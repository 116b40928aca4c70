#include "train/gate/augmentation.h"

#include <cmath>

namespace offramp {
namespace {

constexpr int kPastedClass = -1;

/// Fills `box` with `look`, stretched.
void paste(const Grey& look, const Box& box, Grey& picture) {
  auto pixels = within(picture, box);
  const auto source = [](Eigen::Index place, float begin, float length, Eigen::Index samples) {
    return std::clamp<Eigen::Index>((place + 0.5F - begin) / length * samples, 0, samples - 1);
  };
  for (Eigen::Index y = 0; y < pixels.rows(); ++y) {
    const Eigen::Index row = source(pixels.startRow() + y, box.y1, box.height(), look.rows());
    for (Eigen::Index x = 0; x < pixels.cols(); ++x) {
      pixels(y, x) = look(row, source(pixels.startCol() + x, box.x1, box.width(), look.cols()));
    }
  }
}

}  // namespace

Box Augmentation::PastedObject::box(int index) const {
  const Eigen::Vector2f travelled = (velocity * (std::min(index, stops) - first)).array().round();
  return start.moved(travelled.x(), travelled.y());
}

float Augmentation::uniform(float least, float most) {
  return std::uniform_real_distribution(least, most)(random_);
}

float Augmentation::log_uniform(float least, float most) {
  return least * std::pow(std::max(most / least, 1.0F), uniform(0, 1));
}

Augmentation::Augmentation(const Footage& footage, int length, uint64_t seed)
    : footage_(footage), random_(seed), seed_(seed) {
  plan_order(length);
  plan_light();
  plan_pasted_objects();
  plan_shake();
  const SmallFrame& first = footage.frames[0];
  std::normal_distribution<float> normal(0, happens(0.3F) ? log_uniform(1.5F, 12) : 1e-3F);
  noise_ = Floats::NullaryExpr(2 * first.luma.rows(), first.luma.cols(), [&] { return normal(random_); });
  if (happens(0.15F)) raindrops_ = static_cast<int>(log_uniform(10, 300));
  if (happens(0.15F)) pulse_period_ = static_cast<int>(uniform(10, 50));
  if (happens(0.25F)) {
    const float height = log_uniform(5, 20);
    clock_ = Box{0, 0, height * uniform(1, 5), height}.moved(
        uniform(0, 0.8F) * first.bounds.x2,
        happens(0.5F) ? uniform(2, 15) : first.bounds.y2 - height - uniform(2, 15));
  }
  if (happens(0.3F)) {
    wind_ = log_uniform(1, 10);
    tree_ = first.bounds.scaled(uniform(0.2F, 0.9F), uniform(0.2F, 0.9F));
    tree_ = tree_.moved(uniform(0, first.bounds.x2 - tree_.x2), uniform(0, first.bounds.y2 - tree_.y2) / 2);
  }
  label();
}

void Augmentation::plan_order(int length) {
  const int count = static_cast<int>(footage_.frames.size());
  const double period = std::max((footage_.times.back() - footage_.times.front()) / count, 1e-3);
  // Down to one frame a second.
  const float longest = std::min(static_cast<float>(1 / period), static_cast<float>(count) / 8);
  const int stride = happens(0.5F) ? 1 : static_cast<int>(std::lround(log_uniform(1.5F, longest)));
  int step = happens(0.5F) ? stride : -stride;
  const bool frozen = happens(0.1F);
  for (int index = static_cast<int>(random_() % count); std::ssize(order_) < length;) {
    times_.push_back(static_cast<double>(order_.size()) * stride * period);
    order_.push_back(index);
    if (frozen) continue;
    if (index + step < 0 || index + step >= count) step = -step;
    index = happens(0.002F) ? static_cast<int>(random_() % count) : std::clamp(index + step, 0, count - 1);
  }
}

void Augmentation::plan_light() {
  const bool changes = happens(0.3F);
  const float swing = changes && happens(0.5F) ? uniform(0, 0.4F) : 0;
  const float pace = log_uniform(0.02F, 0.3F);
  float level = 0;
  for (size_t index = 0; index < order_.size(); ++index) {
    if (changes && happens(0.01F)) level = uniform(-0.9F, 0.5F);
    light_.push_back(level + swing * std::sin(pace * static_cast<float>(index)));
  }
  const Grey& luma = footage_.frames[0].luma;
  const float unevenness = uniform(0, 0.6F), across = uniform(0, 8) / luma.cols(),
              down = uniform(0, 8) / luma.rows();
  shade_ =
      1 + unevenness *
              (Eigen::VectorXf::LinSpaced(luma.rows(), 0, down * luma.rows()).array().cos().matrix() *
               Eigen::RowVectorXf::LinSpaced(luma.cols(), 0, across * luma.cols()).array().sin().matrix())
                  .array();
}

void Augmentation::plan_pasted_objects() {
  if (!happens(0.4F)) return;
  const Box bounds = footage_.frames[0].bounds;
  for (int first = static_cast<int>(uniform(10, 80)); first < std::ssize(order_);) {
    const float height = std::round(log_uniform(4, happens(0.2F) ? 12 : bounds.y2));
    const float width = std::ceil(std::min(height * log_uniform(0.3F, 2), bounds.x2));
    PastedObject object{
        .look = Grey(static_cast<int>(uniform(2, 9)), static_cast<int>(uniform(1, 7))),
        .blue = static_cast<uint8_t>(128 + uniform(-1, 1) * uniform(0, 50)),
        .red = static_cast<uint8_t>(128 + uniform(-1, 1) * uniform(0, 50)),
        .start = Box{0, 0, width, height}.moved(std::round(uniform(0, 1) * (bounds.x2 - width)),
                                                std::round(uniform(0, 1) * (bounds.y2 - height))),
        .velocity = Eigen::Vector2f(uniform(-1, 1), uniform(-0.4F, 0.4F)) * width * log_uniform(0.005F, 0.3F),
        .first = first,
        .last = first + static_cast<int>(log_uniform(3, 100)),
        .stops = first + static_cast<int>(log_uniform(5, 400))};
    const float tone = uniform(0, 255), variety = uniform(10, 80);
    for (uint8_t& patch : object.look.reshaped())
      patch = std::clamp(tone + uniform(-variety, variety), 0.0F, 255.0F);
    if (happens(0.4F)) {  // It walks in from one side.
      object.start = object.start.moved(
          object.velocity.x() > 0 ? -object.start.x2 : std::round(bounds.x2) - object.start.x1, 0);
    }
    first = object.last + static_cast<int>(uniform(10, 120));
    pasted_.push_back(std::move(object));
  }
}

void Augmentation::plan_shake() {
  const float tremor = happens(0.2F) ? log_uniform(0.7F, 10) : 0;
  const float pan = happens(0.12F) ? uniform(0.05F, 0.3F) * footage_.frames[0].bounds.x2 : 0;
  const float pace = log_uniform(0.01F, 0.08F);
  for (size_t index = 0; index < order_.size(); ++index) {
    shake_.emplace_back(
        std::lround(tremor * uniform(-1, 1) + pan * std::sin(pace * static_cast<float>(index))),
        std::lround(tremor * uniform(-1, 1)));
  }
}

void Augmentation::label() {
  const auto scale = static_cast<float>(footage_.frames[0].factor);
  const Box whole = footage_.frames[0].bounds.scaled(scale, scale);
  for (int index = 0; index < std::ssize(order_); ++index) {
    std::vector<Detection>& boxes = boxes_.emplace_back(footage_.boxes[order_[index]]);
    for (const PastedObject& object : pasted_) {
      if (index < object.first || index >= object.last) continue;
      const Box box = object.box(index).scaled(scale, scale);
      std::erase_if(boxes, [&](const Detection& behind) {
        return behind.box.intersection(box).area() > 0.7F * behind.box.area();
      });
      boxes.insert(boxes.begin(), {box, 0.99F, kPastedClass});
    }
    for (Detection& found : boxes) {
      const Box moved = found.box.moved(shake_[index].x() * scale, shake_[index].y() * scale);
      found.box = moved.intersection(whole).area() > 0.3F * moved.area() ? moved.intersection(whole) : Box{};
    }
    std::erase_if(boxes, [](const Detection& found) { return found.box.area() == 0; });
  }
}

void Augmentation::add_weather(Grey& luma, int index) const {
  std::mt19937_64 random(seed_ + index);
  const float pulse = pulse_period_ > 0 && index % pulse_period_ == 0 ? 1 : 0;
  const Eigen::Index offset = random() % luma.size();
  const float light = light_[index];
  luma = (luma.cast<float>() * (1 + (std::exp(light) - 1) * shade_) + 6 * pulse + 0.5F +
          (1 + pulse) * Eigen::Map<const Floats>(noise_.data() + offset, luma.rows(), luma.cols()))
             .max(0)
             .min(255)
             .cast<uint8_t>();
  for (int drop = 0; drop < raindrops_; ++drop) {
    const Box streak =
        Box{0, 0, 1, 4.0F + random() % 12}.moved(random() % luma.cols(), random() % luma.rows());
    within(luma, streak) = within(luma, streak) / 3 * 2 + 80;
  }
  // The last digit changes every 25 frames, the one before it a tenth as often, and so on.
  const float width = clock_.height() * 0.7F;
  for (int digit = 0, ticks = index / 25; static_cast<float>(digit + 1) * width < clock_.width();
       ++digit, ticks /= 10) {
    std::minstd_rand strokes(1 + ticks % 10);
    const Grey look = Grey::NullaryExpr(5, 3, [&] { return strokes() % 5 < 2 ? 255 : 0; });
    paste(look,
          Box{-width, 0, -1, clock_.height()}.moved(clock_.x2 - static_cast<float>(digit) * width, clock_.y1),
          luma);
  }
}

/// Draws leaves over the tree, and bends them.
void Augmentation::sway(Grey& luma, int index) const {
  auto leaves = within(luma, tree_);
  const auto time = static_cast<float>(index);
  for (Eigen::Index y = 0; y < leaves.rows(); ++y) {
    const auto row = static_cast<float>(y);
    const float bend =
        wind_ * (2 + std::sin(0.31F * time + row / 20) + std::sin(0.53F * time) * std::sin(0.04F * time));
    for (Eigen::Index x = 0; x < leaves.cols(); ++x) {
      const auto leaf = static_cast<uint64_t>((x + bend) / 3) * 73 +
                        static_cast<uint64_t>((row + bend / 3) / 3) * 9151 + seed_;
      if ((leaf * leaf * 0x9E3779B97F4A7C15ULL) >> 62 == 0) leaves(y, x) = leaves(y, x) / 3;
    }
  }
}

SmallFrame Augmentation::frame(int index) const {
  SmallFrame frame = footage_.frames[order_[index]];
  sway(frame.luma, index);
  for (const PastedObject& object : pasted_) {
    if (index < object.first || index >= object.last) continue;
    paste(object.look, object.box(index), frame.luma);
    within(frame.blue, object.box(index).scaled(0.5F, 0.5F)) = object.blue;
    within(frame.red, object.box(index).scaled(0.5F, 0.5F)) = object.red;
  }
  const Eigen::Vector2i& shake = shake_[index];
  shift(frame.luma, shake.x(), shake.y(), frame.luma.rowwise().reverse());
  if (const Eigen::Vector2i blur = (shake - shake_[std::max(index - 1, 0)]) / 3; !blur.isZero()) {
    Grey smeared = frame.luma;
    shift(smeared, blur.x(), blur.y(), frame.luma);
    frame.luma = frame.luma / 2 + smeared / 2;
  }
  for (Grey* plane : {&frame.blue, &frame.red})
    shift(*plane, shake.x() / 2, shake.y() / 2, plane->rowwise().reverse());
  add_weather(frame.luma, index);
  return frame;
}

}  // namespace offramp
