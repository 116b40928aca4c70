#include "serve/inference_protocol.h"

#include <ATen/ops/empty.h>

#include <bit>
#include <charconv>
#include <cstring>

namespace offramp {
namespace {

static_assert(std::endian::native == std::endian::little, "the protocol's binary tensors are little-endian");

constexpr size_t kLongestJson = size_t{4} << 20;
constexpr size_t kLongestFields = size_t{16} << 10;
constexpr int64_t kMostValues = int64_t{1} << 25;
constexpr int64_t kMostStrings = 1024;
constexpr std::pair<std::string_view, at::ScalarType> kTypes[] = {
    {"UINT8", at::kByte}, {"INT64", at::kLong}, {"FP32", at::kFloat}};

std::string_view take(std::string_view& bytes, size_t count, const std::string& name) {
  if (count > bytes.size()) throw InputError("the data of ", name, " is cut short");
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

void flatten(const Json& data, std::vector<const Json*>& values) {
  if (!data.is_array()) return values.push_back(&data);
  for (const Json& item : data) flatten(item, values);
}

WireTensor read_strings(std::string_view bytes, int64_t count, const std::string& name) {
  WireTensor tensor;
  for (int64_t index = 0; index < checked("the number of strings", count, 0, kMostStrings); ++index) {
    uint32_t length = 0;
    std::memcpy(&length, take(bytes, sizeof length, name).data(), sizeof length);
    tensor.strings.emplace_back(take(bytes, length, name));
  }
  if (!bytes.empty()) throw InputError(name, " has more data than its shape holds");
  return tensor;
}

at::Tensor from_json(const Json& data, at::IntArrayRef shape, int64_t count, at::ScalarType type,
                     const std::string& name) {
  std::vector<const Json*> values;
  flatten(data, values);
  if (std::ssize(values) != count)
    throw InputError(name, " has ", values.size(), " values, but its shape holds ", count);
  const at::Tensor numbers = at::empty(shape, at::kDouble);
  double* out = numbers.mutable_data_ptr<double>();
  for (const Json* value : values)
    *out++ = type == at::kByte ? checked<double>("a byte", *value, 0, 255) : value->get<double>();
  return numbers.to(type);
}

WireTensor read_tensor(const Json& entry, const std::string& name, std::string_view& binary) {
  const auto shape = entry.at("shape").get<std::vector<int64_t>>();
  checked("the number of axes", std::ssize(shape), 1, 4);
  int64_t count = 1;
  for (const int64_t length : shape)
    count = checked("a tensor's size", count * checked("an axis's length", length, 1, kMostValues), 1,
                    kMostValues);
  const Json parameters = entry.value("parameters", Json::object());
  const bool is_binary = parameters.contains("binary_data_size");
  const std::string_view bytes = is_binary ? take(binary, parameters["binary_data_size"], name) : "";
  const std::string datatype = entry.at("datatype");
  if (datatype == "BYTES") {
    if (!is_binary) throw InputError(name, " must be sent as binary data");
    return read_strings(bytes, count, name);
  }
  const auto* const type =
      std::ranges::find(kTypes, datatype, &std::pair<std::string_view, at::ScalarType>::first);
  if (type == std::end(kTypes))
    throw InputError(name, " has the datatype ", datatype, "; expected UINT8, FP32 or BYTES");
  if (!is_binary) return {from_json(entry.at("data"), shape, count, type->second, name)};
  if (const size_t wanted = count * c10::elementSize(type->second); bytes.size() != wanted)
    throw InputError(name, " has ", bytes.size(), " bytes, but its shape holds ", wanted);
  const at::Tensor numbers = at::empty(shape, type->second);
  std::memcpy(numbers.mutable_data_ptr(), bytes.data(), bytes.size());
  return {numbers};
}

Json write_tensor(const WireTensor& tensor, std::string& binary) {
  const size_t start = binary.size();
  Json entry = {{"datatype", "BYTES"}, {"shape", {tensor.strings.size()}}};
  if (tensor.numbers.defined()) {
    const at::Tensor numbers = tensor.numbers.contiguous();
    entry["datatype"] =
        std::ranges::find(kTypes, numbers.scalar_type(), &std::pair<std::string_view, at::ScalarType>::second)
            ->first;
    entry["shape"] = numbers.sizes().vec();
    if (tensor.binary) {
      binary.append(static_cast<const char*>(numbers.const_data_ptr()), numbers.nbytes());
    } else if (numbers.is_floating_point()) {
      entry["data"] =
          std::vector(numbers.const_data_ptr<float>(), numbers.const_data_ptr<float>() + numbers.numel());
    } else {
      const at::Tensor whole = numbers.to(at::kLong);
      entry["data"] =
          std::vector(whole.const_data_ptr<int64_t>(), whole.const_data_ptr<int64_t>() + whole.numel());
    }
  } else if (tensor.binary) {
    for (const std::string& text : tensor.strings) {
      const auto length = std::bit_cast<std::array<char, 4>>(static_cast<uint32_t>(text.size()));
      binary.append(length.data(), length.size()).append(text);
    }
  } else {
    entry["data"] = tensor.strings;
  }
  if (tensor.binary) entry["parameters"]["binary_data_size"] = binary.size() - start;
  return entry;
}

}  // namespace

WireMessage WireMessage::parse(std::string_view body, const std::string& json_length, const char* list) try {
  size_t length = body.size();
  const char* const end = json_length.data() + json_length.size();
  if (const auto read = std::from_chars(json_length.data(), end, length);
      !json_length.empty() && (read.ec != std::errc() || read.ptr != end || length > body.size())) {
    throw InputError(kJsonLengthHeader, " is not a length within the body");
  }
  if (length > kLongestJson)
    throw InputError("the message has over 4 MB of JSON; send its tensors as binary data");
  WireMessage message{parse_json(take(body, length, "the message"), "the message")};
  reading_fields_of("the message", [&] {
    checked("the number of tensors", std::ssize(message.fields.at(list)), 1, 8);
    for (const Json& entry : message.fields.at(list)) {
      const std::string name = entry.at("name");
      if (!message.tensors.emplace(name, read_tensor(entry, name, body)).second)
        throw InputError(name, " is given twice");
    }
  });
  if (!body.empty()) throw InputError("the message has ", body.size(), " bytes that belong to no tensor");
  message.fields.erase(list);
  if (dump_json(message.fields).size() > kLongestFields)
    throw InputError("the message has over 16 kB besides its tensors");
  return message;
} catch (const ModelError& error) {
  throw InputError(error.what());
}

WireMessage::Body WireMessage::write(const char* list) const {
  Json json = fields;
  std::string binary;
  for (const auto& [name, tensor] : tensors) {
    json[list].push_back(write_tensor(tensor, binary));
    json[list].back()["name"] = name;
  }
  const std::string text = dump_json(json);
  return {text + binary, text.size()};
}

}  // namespace offramp
