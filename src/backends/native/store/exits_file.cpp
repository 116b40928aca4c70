#include "backends/native/store/exits_file.h"

namespace offramp {

ExitsFile ExitsFile::read(const std::filesystem::path& folder, const char* file_name) {
  TrainedFile file = TrainedFile::read(folder / file_name);
  return {std::move(file.description), to_tensors(file.tensors), folder / file_name};
}

void ExitsFile::write(const std::filesystem::path& folder, const char* file_name) const {
  TensorMap narrowed;
  // Vectors are small, and batch-norm variances can leave the range of half precision.
  for (const auto& [name, tensor] : tensors)
    narrowed[name] = tensor.detach().to(tensor.dim() > 1 ? at::kHalf : at::kFloat);
  TrainedFile{description, to_stored(narrowed)}.write(folder / file_name);
}

}  // namespace offramp
