#pragma once

#include <memory>

namespace ov {
class Model;
}

namespace offramp {

/// A copy of a convolutional detector that was exported for one size of picture, which takes smaller ones
/// too. Null if it has that size built in, other than in its reshapes and in constants with a value for each
/// cell.
std::shared_ptr<ov::Model> with_free_size(const ov::Model& fixed);

}  // namespace offramp
