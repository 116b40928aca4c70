#pragma once

#include <ATen/core/Tensor.h>

#include <map>

#include "base/json.h"

// The messages of the Open Inference Protocol (KServe v2) over HTTP, with its extension for binary tensors.
namespace offramp {

/// Says where a body's JSON ends and its binary tensors begin.
inline constexpr const char* kJsonLengthHeader = "inference-header-content-length";

struct WireTensor {
  at::Tensor numbers{};                ///< UINT8, INT64 or FP32; undefined for BYTES.
  std::vector<std::string> strings{};  ///< BYTES.
  bool binary = true;                  ///< When it is written.
};

struct WireMessage {
  Json fields = Json::object();  ///< All but the tensors.
  std::map<std::string, WireTensor> tensors{};

  /// `list` is "inputs" or "outputs", and `json_length` that header's value, if any. Throws `InputError`.
  static WireMessage parse(std::string_view body, const std::string& json_length, const char* list);

  struct Body {
    std::string bytes;
    size_t json_length;
  };
  Body write(const char* list) const;
};

}  // namespace offramp
