#include "backends/native/ops/inverted_residual.h"

#include <ATen/ops/cat.h>

#include "backends/native/ops/kernels/depthwise.h"
#include "backends/native/ops/tensors.h"
#include "base/parallel.h"

namespace offramp {
namespace {

PackedMatrix pack(const ConvSpec& spec, const Backend& backend) {
  const FoldedConv folded(spec);
  return {folded.weight.const_data_ptr<float>(), folded.bias.const_data_ptr<float>(), spec.weight.size(0),
          spec.weight.size(1), backend.format(spec.name)};
}

/// At least `count` zeros, for this thread.
const float* zeros(int64_t count) {
  thread_local std::vector<float> values;
  if (std::ssize(values) < count) values.resize(count);
  return values.data();
}

}  // namespace

InvertedResidual::InvertedResidual(const std::optional<ConvSpec>& expand, const ConvSpec& depthwise,
                                   const ConvSpec& project, const Backend& backend)
    : wide_(depthwise.weight.size(0)),
      outputs_(project.weight.size(0)),
      stride_(depthwise.stride),
      residual_(stride_ == 1 && outputs_ == (expand ? expand->weight.size(1) : wide_)),
      clamp_(clamp_of(depthwise.activation)) {
  if (!backend.uses_kernels()) {
    if (expand) plain_.emplace_back(*expand, backend);
    plain_.emplace_back(depthwise, backend);
    plain_.emplace_back(project, backend);
    return;
  }
  if (expand) expand_ = pack(*expand, backend);
  project_ = pack(project, backend);
  const FoldedConv folded(depthwise);
  depthwise_ = at::cat({folded.weight.flatten(1).t().flatten(), folded.bias});
}

at::Tensor InvertedResidual::operator()(const at::Tensor& maps) const {
  if (!plain_.empty()) {
    at::Tensor wide = maps;
    for (size_t index = 0; index + 1 < plain_.size(); ++index) wide = plain_[index](wide);
    return plain_.back()(wide, residual_ ? maps : at::Tensor());
  }
  // Each band expands two lines that are its neighbours', and reads all of the weights.
  constexpr int64_t kThinnestBand = 4;
  const at::Tensor input = channels_last(maps);
  at::Tensor output = borrow_maps(input.size(0), outputs_, ceil_div(input.size(2), stride_),
                                  ceil_div(input.size(3), stride_));
  for (int64_t image = 0; image < input.size(0); ++image) {
    const kernels::InputMap in = input_map(input, image);
    const kernels::OutputMap out = output_map(output, image);
    if (available_threads() > 1 && in.height < kThinnestBand * available_threads()) {
      run_in_turn(in, out);
    } else {
      parallel_ranges(out.height, ceil_div(out.height, available_threads()),
                      [&](int64_t begin, int64_t end) { run_fused(in, out, {begin, end}); });
    }
  }
  return output;
}

void InvertedResidual::run_expansion(const kernels::InputMap& in, kernels::Range lines, float* out) const {
  expand_->multiply(
      {{in.at(lines.begin, 0), in.channels, in.channels}, (lines.end - lines.begin) * in.width, out, clamp_});
}

void InvertedResidual::run_projection(const float* filtered, const kernels::InputMap& in,
                                      const kernels::OutputMap& out, kernels::Range lines) const {
  project_->multiply({{filtered, wide_, wide_},
                      (lines.end - lines.begin) * out.width,
                      out.at(lines.begin, 0),
                      {},
                      residual_ ? in.at(lines.begin, 0) : nullptr});
}

template <class LineAt>
void InvertedResidual::filter_line(const kernels::InputMap& in, const LineAt& line_at, int64_t y,
                                   float* out) const {
  const auto padded = [&](int64_t line) {
    return in.contains(line, 0) ? line_at(line) : zeros(in.width * wide_);
  };
  kernels::depthwise_line({{padded(y * stride_ - 1), padded(y * stride_), padded(y * stride_ + 1)},
                           in.width,
                           wide_,
                           stride_,
                           depthwise_.const_data_ptr<float>(),
                           clamp_,
                           out});
}

// Lines are expanded a group at a time, into a ring. Short lines come in groups to give the matrix kernel
// enough rows.
void InvertedResidual::run_fused(const kernels::InputMap& in, const kernels::OutputMap& out,
                                 kernels::Range lines) const {
  constexpr int64_t kGroupPixels = 60;
  const int64_t group = std::max<int64_t>(1, kGroupPixels / in.width);
  const int64_t out_group = std::max<int64_t>(1, kGroupPixels / out.width);
  const int64_t ring = group == 1 ? 3 : 2 * group;
  const int64_t line_size = in.width * wide_;
  const int64_t ring_size = round_up(ring * line_size, kernels::kPanel);
  const Buffer scratch = borrow_floats(ring_size + out_group * out.width * wide_);
  float* const filtered = scratch.get() + ring_size;
  const int64_t first = std::max<int64_t>(0, lines.begin * stride_ - 1);
  const int64_t end = std::min(in.height, (lines.end - 1) * stride_ + 2);
  int64_t expanded = first;
  const auto line_at = [&](int64_t y) -> const float* {
    if (!expand_) return in.at(y, 0);
    float* const slot = scratch.get() + (y - first) % ring * line_size;
    if (y == expanded) {
      expanded = std::min(y + group, end);
      run_expansion(in, {y, expanded}, slot);
    }
    return slot;
  };
  for (int64_t top = lines.begin; top < lines.end; top += out_group) {
    const int64_t bottom = std::min(top + out_group, lines.end);
    for (int64_t y = top; y < bottom; ++y)
      filter_line(in, line_at, y, filtered + (y - top) * out.width * wide_);
    run_projection(filtered, in, out, {top, bottom});
  }
}

void InvertedResidual::run_in_turn(const kernels::InputMap& in, const kernels::OutputMap& out) const {
  const int64_t expanded_size = round_up(in.height * in.width * wide_, kernels::kPanel);
  const Buffer scratch = borrow_floats(expanded_size + out.height * out.width * wide_);
  float* const filtered = scratch.get() + expanded_size;
  if (expand_) run_expansion(in, {0, in.height}, scratch.get());
  const kernels::InputMap wide{expand_ ? scratch.get() : in.data, in.height, in.width, wide_};
  parallel_ranges(out.height, ceil_div(out.height, available_threads()), [&](int64_t begin, int64_t end) {
    for (int64_t y = begin; y < end; ++y) {
      filter_line(in, [&](int64_t line) { return wide.at(line, 0); }, y, filtered + y * out.width * wide_);
    }
  });
  run_projection(filtered, in, out, {0, out.height});
}

}  // namespace offramp
