#pragma once

#include <memory>
#include <set>
#include <string>

#include "backends/native/store/safetensors.h"
#include "base/hash.h"

namespace offramp {

/// Named tensors under a prefix, checked as they are read: `weights["layer1.0"]["conv1"].get("weight", ...)`.
class Weights {
 public:
  static constexpr int64_t kAny = -1;

  /// `origin` names the file in messages.
  Weights(TensorMap tensors, std::string origin);

  Weights operator[](const std::string& name) const;
  Weights operator[](int index) const { return (*this)[std::to_string(index)]; }

  /// Whether any tensor lies at or under this name.
  bool has(const std::string& name) const;
  /// How many of the children 0, 1, 2, ... exist.
  int count() const;

  /// The tensor in f32. Throws `ModelError` if it is missing, of another shape, or not finite.
  at::Tensor get(const std::string& name, at::IntArrayRef shape) const;

  /// A view that adds the values of every tensor read through it to `hash`.
  Weights hashing_into(Hash& hash) const;

  /// Refuses a file with tensors that nothing read: it is some other network that shares these names.
  void check_all_read() const;

  const std::string& origin() const { return origin_; }
  /// The prefix, without its last dot.
  std::string name() const { return prefix_.substr(0, prefix_.size() - 1); }
  /// The file and its first tensor, for a message.
  std::string summary() const;

  /// Throws a `ModelError` that names the file and this prefix.
  [[noreturn]] void refuse(const std::string& cause) const;

 private:
  std::shared_ptr<const TensorMap> tensors_;
  std::shared_ptr<std::set<std::string>> read_ = std::make_shared<std::set<std::string>>();
  std::string origin_;
  std::string prefix_;
  Hash* hash_ = nullptr;
};

}  // namespace offramp
