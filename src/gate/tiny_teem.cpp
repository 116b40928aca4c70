#include "gate/tiny_teem.h"

namespace offramp {
namespace {

Eigen::MatrixXf run(const TinyTeem::Network& network, Eigen::MatrixXf values) {
  for (const TinyTeem::Layer& layer : network) {
    if (&layer != &network.front()) values = values.cwiseMax(0);
    values = (layer.weight * values).colwise() + layer.bias;
  }
  return values;
}

}  // namespace

Chances TinyTeem::operator()(const GateFeatures& features) const {
  Chances chances;
  for (const Subject subject : {kTracks, kSpots, kWholeFrame}) {
    chances[subject] = run(networks[subject], features.of[subject]).array().logistic();
  }
  return chances;
}

Eigen::Array4Xf TinyTeem::adjust_edges(const Eigen::MatrixXf& edge_features) const {
  return run(networks[kEdges], edge_features).reshaped(4, edge_features.cols() / 4) * kEdgeUnit;
}

}  // namespace offramp
