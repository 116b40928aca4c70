#pragma once

#include <Eigen/Core>
#include <vector>

namespace offramp {

/// The one-to-one pairing with the largest total gain: a column for each row, or -1.
/// Gains are 0 or more, and a pair that gains nothing is left out.
std::vector<int> best_assignment(const Eigen::MatrixXf& gain);

}  // namespace offramp
