#include "backends/native/store/checkpoint.h"

#include <ATen/ops/empty.h>
#include <caffe2/serialize/inline_container.h>

#include <cstring>

#include "backends/native/store/pickle.h"
#include "base/files.h"
#include "offramp/error.h"

namespace offramp {
namespace {

using Node = Pickle::Node;
using Kind = Node::Kind;

constexpr int64_t kMostElements = int64_t{1} << 30;
constexpr int64_t kMostRepeated = 4096;
constexpr size_t kLongestKey = 1000;

/// Finds the tensors that a pickle describes. `torch.save` keeps their bytes apart, in numbered storages.
class StateDict {
 public:
  struct Storage {
    std::string key;
    at::ScalarType type;
  };
  /// Gives a storage's values as a flat tensor.
  using ReadStorage = std::function<at::Tensor(const Storage&)>;

  explicit StateDict(std::string origin) : origin_(std::move(origin)) {}

  TensorMap read(const Node& root, const ReadStorage& read_storage) const {
    std::map<std::string, at::Tensor> storages;
    TensorMap tensors;
    int64_t elements = 0;
    for (const auto& [name, value] : entries(*find_weights(root))) {
      const Node* call = tensor_call(*value);
      if (call == nullptr) continue;
      const Node& arguments = *call->arguments;  // storage, offset, sizes, strides, ...
      const Storage storage = storage_of(item(arguments, 0, Kind::reference));
      at::Tensor& flat = storages[storage.key];
      if (!flat.defined()) flat = read_storage(storage);
      // as_strided checks that the view stays inside the storage.
      tensors[name] = flat.as_strided(integers(item(arguments, 2, Kind::sequence)),
                                      integers(item(arguments, 3, Kind::sequence)),
                                      item(arguments, 1, Kind::integer).integer);
      // A stride of 0 lets a few bytes stand for gigabytes.
      if (tensors[name].numel() > std::max(flat.numel(), kMostRepeated))
        refuse(name + " is larger than its storage");
      elements += std::min(tensors[name].numel(), kMostElements);
      if (elements >= kMostElements) refuse("it has more than a billion weights");
    }
    return tensors;
  }

  /// `reference` describes ("storage", type, key, device, count).
  Storage storage_of(const Node& reference) const {
    static const std::map<std::string, at::ScalarType> types = {
        {"Double", at::kDouble}, {"Float", at::kFloat}, {"Half", at::kHalf},   {"BFloat16", at::kBFloat16},
        {"Long", at::kLong},     {"Int", at::kInt},     {"Short", at::kShort}, {"Char", at::kChar},
        {"Byte", at::kByte},     {"Bool", at::kBool}};
    const std::string& type = item(*reference.arguments, 1, Kind::name).text;
    for (const auto& [name, scalar] : types) {
      if (type.ends_with("." + name + "Storage"))
        return {item(*reference.arguments, 2, Kind::text).text.substr(0, kLongestKey), scalar};
    }
    refuse("it holds the unsupported " + type);
  }

  [[noreturn]] void refuse(const std::string& cause) const {
    throw ModelError("cannot load ", origin_, ": ", cause);
  }

 private:
  const Node& item(const Node& sequence, size_t index, Kind kind) const {
    if (index >= sequence.items.size() || sequence.items[index]->kind != kind)
      refuse("a tensor's description is damaged");
    return *sequence.items[index];
  }

  std::vector<int64_t> integers(const Node& sequence) const {
    constexpr size_t kMostDimensions = 8;
    if (sequence.items.size() > kMostDimensions) refuse("a tensor has too many dimensions");
    std::vector<int64_t> values(sequence.items.size());
    for (size_t index = 0; index < values.size(); ++index)
      values[index] = item(sequence, index, Kind::integer).integer;
    return values;
  }

  static bool calls(const Node& node, std::string_view name) {
    return node.kind == Kind::call && node.callee->text.starts_with(name);
  }

  static const Node* tensor_call(const Node& node) {
    const bool parameter = calls(node, "torch._utils._rebuild_parameter") && !node.arguments->items.empty();
    const Node& tensor = parameter ? *node.arguments->items[0] : node;
    return calls(tensor, "torch._utils._rebuild_tensor") ? &tensor : nullptr;
  }

  static std::map<std::string, const Node*> entries(const Node& dictionary) {
    std::map<std::string, const Node*> found;
    const auto add = [&](const std::vector<const Node*>& items) {
      for (size_t at = 0; at + 1 < items.size(); at += 2)
        found[items[at]->text.substr(0, kLongestKey)] = items[at + 1];
    };
    if (dictionary.kind != Kind::sequence) add(dictionary.items);
    // Python 2 gave an OrderedDict its pairs as an argument.
    if (calls(dictionary, "collections.OrderedDict") && !dictionary.arguments->items.empty()) {
      for (const Node* pair : dictionary.arguments->items[0]->items) {
        if (pair->items.size() == 2) add(pair->items);
      }
    }
    return found;
  }

  const Node* find_weights(const Node& root) const {
    const auto has_tensors = [](const Node& node) {
      const auto found = entries(node);
      return std::any_of(found.begin(), found.end(),
                         [](const auto& entry) { return tensor_call(*entry.second) != nullptr; });
    };
    const auto top = entries(root);
    for (const char* key : {"model", "state_dict", "model_state_dict", "model_state", "net"}) {
      if (top.contains(key) && has_tensors(*top.at(key))) return top.at(key);
    }
    if (!has_tensors(root))
      refuse("it holds no state dict; save one with torch.save(model.state_dict(), path)");
    return &root;
  }

  std::string origin_;
};

at::Tensor copy_of(std::string_view bytes, at::ScalarType type) {
  at::Tensor flat = at::empty({static_cast<int64_t>(bytes.size() / at::elementSize(type))}, type);
  bytes.copy(static_cast<char*>(flat.mutable_data_ptr()), flat.nbytes());
  return flat;
}

TensorMap read_zipped(const fs::path& path) {
  const StateDict state_dict(path);
  caffe2::serialize::PyTorchStreamReader archive(path.string());
  // PyTorch does not compress. Weights that were zipped again shrink a little, and pruned ones some tenfold.
  uint64_t room = (uint64_t{16} << 20) + 100 * fs::file_size(path);
  const auto record = [&](const std::string& name) {
    if (archive.getRecordSize(name) > 4 * kMostElements) state_dict.refuse("a record is larger than 4 GB");
    if (archive.getRecordSize(name) > room) state_dict.refuse("it unpacks to over 100 times its size");
    const auto [data, size] = archive.getRecord(name);
    room -= size;
    return std::string(static_cast<const char*>(data.get()), size);
  };
  const std::string description = record("data.pkl");
  std::string_view rest = description;
  return state_dict.read(Pickle(rest, path).root(), [&](const StateDict::Storage& storage) {
    return copy_of(record("data/" + storage.key), storage.type);
  });
}

/// Before PyTorch 1.6: three pickles of preamble, the object, the storages' keys, and then each storage after
/// its length.
TensorMap read_unzipped(const fs::path& path, std::string_view rest) {
  const StateDict state_dict(path);
  for (int preamble = 0; preamble < 3; ++preamble) const Pickle skipped(rest, path);
  const Pickle object(rest, path);
  const Pickle keys(rest, path);
  std::map<std::string, at::ScalarType> types;
  for (const Node* reference : object.references()) {
    const StateDict::Storage storage = state_dict.storage_of(*reference);
    types[storage.key] = storage.type;
  }
  std::map<std::string, std::string_view> bytes;
  for (const Node* key : keys.root().items) {
    uint64_t count = 0;
    rest.remove_prefix(rest.copy(reinterpret_cast<char*>(&count), sizeof count));
    if (!types.contains(key->text)) state_dict.refuse("it lists a storage that no tensor uses");
    const size_t element = at::elementSize(types[key->text]);
    if (count > rest.size() / element) state_dict.refuse("it is cut off");
    bytes[key->text] = rest.substr(0, count * element);
    rest.remove_prefix(count * element);
  }
  return state_dict.read(object.root(), [&](const StateDict::Storage& storage) {
    return copy_of(bytes[storage.key], storage.type);
  });
}

TensorMap read_any(const fs::path& path) try {
  const MappedFile file(path);
  if (file.text().starts_with("PK\3\4")) return read_zipped(path);
  const bool safetensors = file.text().size() > 8 && file.text()[8] == '{';
  if (!safetensors && file.text().starts_with('\x80')) return read_unzipped(path, file.text());
  if (const std::string_view kTar = "ustar";
      file.text().size() > 512 && file.text().substr(257).starts_with(kTar)) {
    throw ModelError(path.string(),
                     " is in the tar format of PyTorch 0.1; load it in PyTorch and save it again");
  }
  return read_safetensors(path).tensors;
} catch (const c10::Error& error) {
  const std::string& message = error.msg();
  throw ModelError(path.string(), " is damaged, cut off or not a PyTorch checkpoint: ",
                   message.substr(0, message.find_first_of(".\n")));
}

/// Of what wrappers have put before both names: DataParallel, torch.compile, and a Lightning module's usual
/// attribute. DETR's own names start with "model." too, but not all of them.
size_t wrappers_length(std::string_view first, std::string_view last) {
  constexpr std::array<std::string_view, 3> kPrefixes{"module.", "_orig_mod.", "model."};
  for (size_t length = 0;;) {
    const auto prefix = std::ranges::find_if(kPrefixes, [&](std::string_view known) {
      return first.substr(length).starts_with(known) && last.substr(length).starts_with(known);
    });
    if (prefix == kPrefixes.end()) return length;
    length += prefix->size();
  }
}

}  // namespace

TensorMap read_checkpoint(const fs::path& path) {
  TensorMap tensors = read_any(path);
  if (tensors.empty()) return tensors;
  const size_t wrappers = wrappers_length(tensors.begin()->first, tensors.rbegin()->first);
  TensorMap bare;
  for (auto& [name, tensor] : tensors) bare[name.substr(wrappers)] = std::move(tensor);
  return bare;
}

}  // namespace offramp
