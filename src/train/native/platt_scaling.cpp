#include "train/native/platt_scaling.h"

#include <Eigen/Dense>

namespace offramp {

Line fit_log_odds(const at::Tensor& scores, const at::Tensor& outcomes) {
  const auto to_array = [](const at::Tensor& values) -> Eigen::ArrayXd {
    return Eigen::Map<const Eigen::ArrayXd>(values.to(at::kDouble).contiguous().const_data_ptr<double>(),
                                            values.numel());
  };
  Eigen::MatrixX2d inputs(scores.numel(), 2);
  inputs << to_array(scores).matrix(), Eigen::VectorXd::Ones(scores.numel());
  // Targets just short of 0 and 1 keep the line finite when the scores separate the outcomes.
  const auto count = static_cast<double>(scores.numel());
  const Eigen::ArrayXd targets = (to_array(outcomes) * count + 1) / (count + 2);
  // Newton's steps with the curvature at its upper bound, 1/4, which never overshoot.
  const Eigen::Matrix2d step =
      (inputs.transpose() * inputs / 4 + Eigen::Matrix2d::Identity() * 1e-6).inverse();
  Eigen::Vector2d line = Eigen::Vector2d::Zero();
  for (int iteration = 0; iteration < 200; ++iteration) {
    line += step * (inputs.transpose() * (targets - (inputs * line).array().logistic()).matrix());
  }
  return {line[0], line[1]};
}

}  // namespace offramp
