#include "models/image_processor.h"

namespace offramp {

Normalisation checked_normalisation(const Normalisation& normalisation, const std::string& origin) {
  for (const float deviation : normalisation.deviation) {
    if (!(deviation > 0)) throw ModelError(origin, " has a standard deviation of ", deviation);
  }
  return normalisation;
}

Normalisation read_normalisation(const Json& processor, bool by_default, const std::string& origin) {
  if (!processor.value("do_normalize", by_default)) return kZeroToOne;
  const Normalisation imagenet;
  return checked_normalisation(
      {processor.value("image_mean", imagenet.mean), processor.value("image_std", imagenet.deviation)},
      origin);
}

}  // namespace offramp
