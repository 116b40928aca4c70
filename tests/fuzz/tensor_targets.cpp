// The containers of tensors: checkpoints, safetensors and the protocol's messages.

#include <caffe2/serialize/inline_container.h>

#include <bit>

#include "backends/native/store/checkpoint.h"
#include "backends/native/store/exits_file.h"
#include "backends/native/store/pickle.h"
#include "serve/inference_protocol.h"
#include "targets.h"
#include "tiny_models.h"

/// LibTorch's zip reader leaves an archive's index behind when it refuses the archive, and its CUDA library
/// loses a few bytes as it is loaded.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming): LeakSanitizer's name.
extern "C" const char* __lsan_default_suppressions() {
  return "leak:mz_zip_reader_\nleak:_GLOBAL__sub_I_CachingHostAllocator";
}

namespace offramp::fuzz {
namespace {

using namespace std::string_literals;

std::string length_prefix(uint64_t length) {
  return {std::bit_cast<std::array<char, sizeof length>>(length).data(), sizeof length};
}

/// Six floats, or three doubles.
std::string storage() { return "0123456789abcdefghijklmn"; }

std::string pickled(const std::string& text) { return "\x8C"s + static_cast<char>(text.size()) + text; }

/// A 2 x 3 view of storage "0".
std::string pickled_tensor() {
  return "ctorch._utils\n_rebuild_tensor_v2\nq\1((" + pickled("storage") + "ctorch\nFloatStorage\n" +
         pickled("0") + pickled("cpu") + "K\6tQK\0J\2\0\0\0M\3\0\x86\x8A\1\3K\1\x86\x89}tRq\2"s;
}

/// A bare state dict; one with a parameter, under a key, in protocol 4; and one from Python 2.
Seeds state_dicts() {
  const std::string ordered = "ccollections\nOrderedDict\n";
  return {
      "\x80\2" + ordered + ")R(" + pickled("module.a") + pickled_tensor() + pickled("module.b") + "h\2u}b.",
      "\x80\4\x95" + length_prefix(0) + "}\x94" + pickled("model") + "}" + pickled("a") +
          pickled("torch._utils") + pickled("_rebuild_parameter") + "\x93" + pickled_tensor() +
          "\x88\x86Rss" + pickled("rate") + "G12345678s.",
      "\x80\2" + ordered + "]](U\1a" + pickled_tensor() + "ea\x85R."};
}

std::string zipped(const std::string& pickle) {
  std::string bytes;
  caffe2::serialize::PyTorchStreamWriter archive([&](const void* data, size_t size) {
    if (data != nullptr) bytes.append(static_cast<const char*>(data), size);
    return size;
  });
  archive.writeRecord("data.pkl", pickle.data(), pickle.size());
  archive.writeRecord("data/0", storage().data(), storage().size());
  archive.writeEndOfFile();
  return bytes;
}

std::string unzipped(const std::string& pickle) {
  return "\x80\2K\1.\x80\2K\2.\x80\2}." + pickle + "\x80\2]" + pickled("0") + "a." + length_prefix(6) +
         storage();
}

std::string safetensors_header() {
  return R"({"__metadata__":{"format":"pt"},"model.a":{"dtype":"F32","shape":[2,2],"data_offsets":[0,16]},)"
         R"("model.b":{"dtype":"BF16","shape":[4],"data_offsets":[16,24]}})";
}

std::string with_storage(const std::string& header) {
  return length_prefix(header.size()) + header + storage();
}

void read_pickle(const std::string& input) {
  std::string_view rest = input;
  for (const Pickle pickle(rest, "input"); const Pickle::Node* reference : pickle.references())
    require(reference->arguments != nullptr, "a reference is described");
}

void read_weights(const std::string& input) {
  for (const auto& [name, tensor] : read_checkpoint(folder().write("weights", input))) tensor.clone();
}

Seeds sealed_files() {
  tiny::write_trained(folder() / "seed", Json::parse(R"({"description": {}, "tensors": {"a": [1, 2, 2]}})"));
  return {read_file(folder() / "seed")};
}

void read_sealed_file(const std::string& input) {
  folder().write(ExitsFile::kName, input);
  require(ExitsFile::read(folder().path()).description.is_object(), "the description is an object");
}

Seeds responses() {
  return {
      R"({"id":"1","outputs":[{"name":"class_id","datatype":"INT64","shape":[1],"data":[2]},)"
      R"({"name":"logits","datatype":"FP32","shape":[1,2],"data":[[0.5,-1]]}]})",
      R"({"outputs":[{"name":"label","datatype":"BYTES","shape":[1],"parameters":{"binary_data_size":5}},)"
      R"({"name":"a","datatype":"UINT8","shape":[2],"parameters":{"binary_data_size":2}}]})"
      "\n\1\0\0\0xyz"s};
}

/// A line end divides the JSON from the binary data.
void read_message(std::string input) {
  const size_t json_length = std::min(input.find('\n'), input.size());
  const WireMessage message = WireMessage::parse(input.erase(json_length, 1), concat(json_length), "outputs");
  const WireMessage::Body body = message.write("outputs");
  require(WireMessage::parse(body.bytes, concat(body.json_length), "outputs").write("outputs").bytes ==
              body.bytes,
          "a message reads back as it was written");
}

}  // namespace

std::vector<Target> tensor_targets() {
  return {
      {"pickle", state_dicts, read_pickle},
      // These two keep the container whole, so that every change reaches what is inside.
      {"state_dict", state_dicts, [](const std::string& input) { read_weights(unzipped(input)); }},
      {"safetensors_header", [] { return Seeds{safetensors_header()}; },
       [](const std::string& input) { read_weights(with_storage(input)); }},
      {"zip_checkpoint", [] { return Seeds{zipped(state_dicts()[0])}; }, read_weights},
      {"weights_file", [] { return Seeds{unzipped(state_dicts()[1]), with_storage(safetensors_header())}; },
       read_weights},
      {"sealed_file", sealed_files, read_sealed_file},
      {"protocol_message", responses, read_message},
  };
}

}  // namespace offramp::fuzz
