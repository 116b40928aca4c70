#pragma once

#include <cstdint>
#include <memory>

namespace offramp {

/// Uninitialised floats, aligned to a cache line.
using Buffer = std::shared_ptr<float>;

/// For weights.
Buffer allocate_floats(int64_t count);

/// For activations and scratch space. Released buffers wait in a bounded pool, since handing them
/// back to the system would cost a page fault for every 4 kB of every layer of the next frame.
Buffer borrow_floats(int64_t count);

}  // namespace offramp
