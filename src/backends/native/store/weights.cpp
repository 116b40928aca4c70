#include "backends/native/store/weights.h"

#include <algorithm>
#include <cmath>

#include "offramp/error.h"

namespace offramp {
namespace {

std::string describe(at::IntArrayRef shape) {
  std::string text;
  for (const int64_t length : shape) {
    text += (text.empty() ? "" : ", ") + (length == Weights::kAny ? "any" : std::to_string(length));
  }
  return "[" + text + "]";
}

}  // namespace

Weights::Weights(TensorMap tensors, std::string origin)
    : tensors_(std::make_shared<const TensorMap>(std::move(tensors))), origin_(std::move(origin)) {}

Weights Weights::operator[](const std::string& name) const {
  Weights child = *this;
  child.prefix_ += name + ".";
  return child;
}

bool Weights::has(const std::string& name) const {
  const std::string below = prefix_ + name + ".";
  const auto next = tensors_->lower_bound(below);
  return tensors_->contains(prefix_ + name) || (next != tensors_->end() && next->first.starts_with(below));
}

int Weights::count() const {
  int children = 0;
  while (has(std::to_string(children))) ++children;
  return children;
}

at::Tensor Weights::get(const std::string& name, at::IntArrayRef shape) const {
  const auto found = tensors_->find(prefix_ + name);
  if (found == tensors_->end()) refuse(name + " is missing");
  read_->insert(found->first);
  const at::Tensor& stored = found->second;
  const auto fits = [](int64_t wanted, int64_t got) { return wanted == kAny ? got > 0 : wanted == got; };
  if (!std::equal(shape.begin(), shape.end(), stored.sizes().begin(), stored.sizes().end(), fits)) {
    refuse(concat(name, " has the shape ", describe(stored.sizes()), "; expected ", describe(shape)));
  }
  if (!stored.is_floating_point()) refuse(concat(name, " holds ", stored.scalar_type(), "; expected floats"));
  at::Tensor tensor = stored.to(at::kFloat).contiguous();
  if (!std::isfinite(tensor.sum().item<float>())) refuse(name + " holds NaN or infinite values");
  if (hash_ != nullptr) hash_->add(tensor.const_data_ptr(), tensor.nbytes());
  return tensor;
}

Weights Weights::hashing_into(Hash& hash) const {
  Weights view = *this;
  view.hash_ = &hash;
  return view;
}

void Weights::check_all_read() const {
  for (const auto& [name, tensor] : *tensors_) {
    if (tensor.is_floating_point() && !read_->contains(name) && !name.ends_with("num_batches_tracked")) {
      refuse(name + " belongs to a layer that Offramp does not support");
    }
  }
}

std::string Weights::summary() const {
  return origin_ + (tensors_->empty() ? "" : ", whose first tensor is " + tensors_->begin()->first + ",");
}

void Weights::refuse(const std::string& cause) const {
  throw ModelError(origin_, " does not fit the network: ", prefix_, cause);
}

}  // namespace offramp
