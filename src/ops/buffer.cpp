#include "ops/buffer.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <list>
#include <mutex>
#include <new>

#include "ops/parallel.h"

namespace offramp {
namespace {

constexpr int64_t kPageFloats = 1024;
constexpr int64_t kMaxIdleFloats = int64_t{48} << 20;

class Pool {
 public:
  Buffer take(int64_t capacity) {
    const std::lock_guard lock(mutex_);
    const auto found = std::find_if(idle_.begin(), idle_.end(),
                                    [&](const Block& block) { return block.capacity == capacity; });
    if (found == idle_.end()) return nullptr;
    Buffer buffer = std::move(found->buffer);
    idle_.erase(found);
    idle_floats_ -= capacity;
    return buffer;
  }

  void give(Buffer buffer, int64_t capacity) {
    const std::lock_guard lock(mutex_);
    idle_.push_front({std::move(buffer), capacity});
    for (idle_floats_ += capacity; idle_floats_ > kMaxIdleFloats; idle_.pop_back()) {
      idle_floats_ -= idle_.back().capacity;
    }
  }

 private:
  struct Block {
    Buffer buffer;
    int64_t capacity;
  };
  std::mutex mutex_;
  std::list<Block> idle_;  // Newest first: it is the likeliest to be in cache.
  int64_t idle_floats_ = 0;
};

}  // namespace

Buffer allocate_floats(int64_t count) {
  const size_t bytes = std::max<int64_t>(count, 1) * sizeof(float);
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  madvise(memory, bytes, MADV_HUGEPAGE);
  return {static_cast<float*>(memory), [bytes](float* data) { munmap(data, bytes); }};
}

Buffer borrow_floats(int64_t count) {
  static Pool& pool = *new Pool;  // Never destroyed: tensors may outlive static objects.
  // Two sizes an octave, so that inputs of ever-changing size share few kinds of block.
  const auto step = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(count)) / 2);
  const int64_t capacity = round_up(count, std::max(step, kPageFloats));
  Buffer block = pool.take(capacity);
  if (!block) block = allocate_floats(capacity);
  float* data = block.get();
  return {data,
          [block = std::move(block), capacity](float*) mutable { pool.give(std::move(block), capacity); }};
}

}  // namespace offramp
