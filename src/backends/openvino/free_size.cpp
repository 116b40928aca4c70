#include "backends/openvino/free_size.h"

#include <openvino/core/model.hpp>
#include <openvino/op/concat.hpp>
#include <openvino/op/constant.hpp>
#include <openvino/op/divide.hpp>
#include <openvino/op/gather.hpp>
#include <openvino/op/reshape.hpp>
#include <openvino/op/shape_of.hpp>
#include <openvino/op/slice.hpp>
#include <openvino/op/util/binary_elementwise_arithmetic.hpp>
#include <optional>
#include <set>
#include <utility>

namespace offramp {
namespace {

using Value = ov::Output<ov::Node>;
using Numbers = std::vector<int64_t>;

/// Of the maps that a detector's head reads, in the order in which it joins their cells.
constexpr int64_t kStrides[] = {8, 16, 32};
constexpr int64_t kAny = -1;

Value constant(const Numbers& values) {
  return std::make_shared<ov::op::v0::Constant>(ov::element::i64, ov::Shape{values.size()}, values);
}

Value joined(const ov::OutputVector& parts, int64_t axis) {
  return std::make_shared<ov::op::v0::Concat>(parts, axis);
}

Value reshaped(const Value& value, const Numbers& shape) {
  return std::make_shared<ov::op::v1::Reshape>(value, constant(shape), false);
}

Value sliced(const Value& value, const Numbers& begin, const Value& end, const Numbers& axes) {
  return std::make_shared<ov::op::v8::Slice>(value, constant(begin), end, constant(Numbers(axes.size(), 1)),
                                             constant(axes));
}

class SizeRewriter {
 public:
  explicit SizeRewriter(const Value& picture)
      : height_(static_cast<int64_t>(picture.get_shape()[2])),
        width_(static_cast<int64_t>(picture.get_shape()[3])),
        size_(std::make_shared<ov::op::v8::Gather>(std::make_shared<ov::op::v3::ShapeOf>(picture),
                                                   constant({2, 3}), constant({0}))) {
    for (const int64_t stride : kStrides) all_cells_ += cells(stride);
  }

  /// The same shape for a picture of any size, if it ends in a map's sides or in a row of cells.
  std::optional<Value> free_shape(const ov::Shape& fixed) const {
    Numbers shape(fixed.begin(), fixed.end());
    if (shape.size() < 3) return std::nullopt;
    for (const int64_t stride : kStrides) {
      if (shape.end()[-2] == height_ / stride && shape.back() == width_ / stride)
        return joined({constant({shape.begin(), shape.end() - 2}), map_size(stride)}, 0);
      if (shape.back() != cells(stride) && shape.back() != all_cells_) continue;
      shape.back() = kAny;
      return constant(shape);
    }
    return std::nullopt;
  }

  /// Of a constant with a value for each cell, such as the anchors, those of the cells that a picture has.
  std::optional<Value> cropped(const Value& by_cell) const {
    const ov::Shape& shape = by_cell.get_shape();
    if (shape.empty() || std::cmp_not_equal(shape.back(), all_cells_)) return std::nullopt;
    const auto ending_in = [&](const Numbers& last) {
      Numbers whole(shape.begin(), shape.end() - 1);
      whole.insert(whole.end(), last.begin(), last.end());
      return whole;
    };
    ov::OutputVector maps;
    for (int64_t first = 0; const int64_t stride : kStrides) {
      const Value row = sliced(by_cell, {first}, constant({first + cells(stride)}), {-1});
      const Value map = reshaped(row, ending_in({height_ / stride, width_ / stride}));
      maps.push_back(reshaped(sliced(map, {0, 0}, map_size(stride), {-2, -1}), ending_in({kAny})));
      first += cells(stride);
    }
    return joined(maps, -1);
  }

 private:
  int64_t cells(int64_t stride) const { return (height_ / stride) * (width_ / stride); }
  Value map_size(int64_t stride) const {
    return std::make_shared<ov::op::v1::Divide>(size_, constant({stride}));
  }

  int64_t height_, width_, all_cells_ = 0;
  Value size_;
};

}  // namespace

std::shared_ptr<ov::Model> with_free_size(const ov::Model& fixed) try {
  std::shared_ptr<ov::Model> model = fixed.clone();
  const std::vector<std::shared_ptr<ov::Node>> nodes = model->get_ordered_ops();
  const SizeRewriter rewriter(model->input());
  std::set<const ov::Node*> from_picture{model->input().get_node()};
  const auto varies = [&](const Value& value) { return from_picture.contains(value.get_node()); };
  for (const std::shared_ptr<ov::Node>& node : nodes) {
    if (std::ranges::none_of(node->input_values(), varies)) continue;
    from_picture.insert(node.get());
    if (ov::is_type<ov::op::v1::Reshape>(node)) {
      if (const std::optional<Value> shape = rewriter.free_shape(node->get_shape()))
        node->input(1).replace_source_output(*shape);
    } else if (ov::is_type<ov::op::util::BinaryElementwiseArithmetic>(node)) {
      for (const ov::Input<ov::Node>& input : node->inputs()) {
        if (varies(input.get_source_output())) continue;
        if (const std::optional<Value> part = rewriter.cropped(input.get_source_output()))
          input.replace_source_output(*part);
      }
    }
  }
  // Whatever still holds the old size fails here.
  model->reshape(ov::PartialShape{1, 3, 5 * kStrides[2], 7 * kStrides[2]});
  model->reshape(ov::PartialShape{1, 3, kAny, kAny});
  return model;
} catch (const ov::Exception&) {
  return nullptr;
}

}  // namespace offramp
