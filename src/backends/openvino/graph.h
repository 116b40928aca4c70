#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace offramp {

using Shape = std::vector<int64_t>;

/// The length of an axis that is known only when the model runs.
inline constexpr int64_t kDynamic = -1;

/// Whether the lengths are equal wherever both are known.
bool fits(const Shape& shape, const Shape& pattern);
std::string to_string(const Shape& shape);

/// What a model's file says about it, apart from its weights.
struct Graph {
  struct Port {
    std::string name;
    Shape shape;  ///< With a batch of 1, unless the file fixes another.
    bool is_float = true;
  };

  std::vector<Port> inputs, outputs;
  /// ONNX's metadata, and OpenVINO's `model_info`.
  std::map<std::string, std::string> metadata{};
  /// How many there are of each type, by OpenVINO's names.
  std::map<std::string, int> operations{};
  int64_t stem_channels = 0;   ///< That the first convolution takes.
  int64_t ranked_classes = 0;  ///< In the scores from which the last top-k chooses, if they tell.

  int count(const std::string& operation) const {
    return operations.contains(operation) ? operations.at(operation) : 0;
  }
  /// -1 if there is none of this name.
  int output(const std::string& name) const;
  /// Its inputs and outputs, for a message.
  std::string summary() const;
};

}  // namespace offramp
