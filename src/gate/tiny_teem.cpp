#include "gate/tiny_teem.h"

namespace offramp {

Eigen::MatrixXf TinyTeem::operator()(Subject subject, Eigen::MatrixXf features) const {
  for (const Layer& layer : networks[subject]) {
    if (&layer != &networks[subject].front()) features = features.cwiseMax(0);
    features = (layer.weight * features).colwise() + layer.bias;
  }
  return features.array().logistic();
}

}  // namespace offramp
