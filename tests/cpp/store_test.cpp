#include <ATen/ops/arange.h>

#include <random>

#include "backends/native/store/exits_file.h"
#include "backends/native/store/weights.h"
#include "support.h"

namespace offramp {
namespace {

TensorFile sample() {
  return {{{"a", at::arange(6, at::kFloat).view({2, 3}).t()},
           {"b", at::arange(3, at::kByte)},
           {"c", at::arange(5, at::kHalf)}},
          {{"note", "hello"}}};
}

TEST(Safetensors, RoundTrips) {
  const ScratchFolder folder;
  write_safetensors(folder / "file", sample());
  const TensorFile file = read_safetensors(folder / "file");
  EXPECT_EQ(file.metadata, sample().metadata);
  for (const auto& [name, tensor] : sample().tensors)
    EXPECT_TRUE(file.tensors.at(name).equal(tensor)) << name;
}

TEST(Safetensors, EveryCutIsRefused) {
  const ScratchFolder folder;
  write_safetensors(folder / "file", sample());
  const std::string whole(MappedFile(folder / "file").text());
  for (size_t length = 1; length < whole.size(); ++length) {
    EXPECT_THROW(read_safetensors(folder.write("cut", whole.substr(0, length))), ModelError) << length;
  }
}

TEST(ExitsFile, NoChangedByteGoesUnnoticed) {
  const ScratchFolder folder;
  ExitsFile{{{"base", "x"}}, {{"w", at::arange(8, at::kFloat)}}}.write(folder.path());
  const std::string whole(MappedFile(folder / ExitsFile::kName).text());
  EXPECT_EQ(ExitsFile::read(folder.path()).description["base"], "x");
  std::mt19937 random(1);
  for (size_t at = 0; at < whole.size(); ++at) {
    std::string damaged = whole;
    damaged[at] = static_cast<char>(damaged[at] ^ (0x40 << random() % 2));
    folder.write(ExitsFile::kName, damaged);
    EXPECT_THROW(ExitsFile::read(folder.path()), ModelError) << at;
  }
}

TEST(Weights, NameWhatDoesNotFit) {
  const Weights weights(
      {{"fc.weight", at::arange(6, at::kFloat).view({2, 3})}, {"fc.bias", at::arange(2, at::kFloat).div(0)}},
      "w.bin");
  EXPECT_EQ(weights["fc"].get("weight", {Weights::kAny, 3}).size(0), 2);
  EXPECT_THAT([&] { weights["fc"].get("weight", {2, 4}); },
              fails_with<ModelError>("fc.weight has the shape [2, 3]; expected [2, 4]"));
  EXPECT_THAT([&] { weights["fc"].get("bias", {2}); }, fails_with<ModelError>("NaN"));
  EXPECT_THAT([&] { weights.get("other", {1}); }, fails_with<ModelError>("other is missing"));
}

}  // namespace
}  // namespace offramp
