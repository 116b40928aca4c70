#include "backends/native/ops/buffer.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <list>
#include <mutex>
#include <new>
#include <thread>
#include <utility>

#include "base/parallel.h"

namespace offramp {
namespace {

constexpr int64_t kPageFloats = 1024;
constexpr int64_t kMaxIdleFloats = int64_t{48} << 20;

class Pool {
 public:
  Buffer take(int64_t capacity) {
    const std::lock_guard lock(mutex_);
    const auto fits = [&](const Block& block) { return block.capacity == capacity; };
    // A block that another core wrote last must first be fetched from that core's cache.
    auto found = std::ranges::find_if(
        idle_, [&](const Block& block) { return fits(block) && block.user == std::this_thread::get_id(); });
    if (found == idle_.end()) found = std::ranges::find_if(idle_, fits);
    if (found == idle_.end()) return nullptr;
    Buffer buffer = std::move(found->buffer);
    idle_.erase(found);
    idle_floats_ -= capacity;
    return buffer;
  }

  void give(Buffer buffer, int64_t capacity) {
    const std::lock_guard lock(mutex_);
    idle_.push_front({std::move(buffer), capacity, std::this_thread::get_id()});
    for (idle_floats_ += capacity; idle_floats_ > kMaxIdleFloats; idle_.pop_back()) {
      idle_floats_ -= idle_.back().capacity;
    }
  }

 private:
  struct Block {
    Buffer buffer;
    int64_t capacity;
    std::thread::id user;
  };
  std::mutex mutex_;
  std::list<Block> idle_;  // Newest first: it is the likeliest to be in cache.
  int64_t idle_floats_ = 0;
};

Buffer map_floats(int64_t count) {
  constexpr size_t kHugePage = size_t{2} << 20;
  const size_t wanted = std::max<int64_t>(count, 1) * sizeof(float);
  size_t room = wanted + (wanted >= kHugePage ? kHugePage : 0);
  const size_t bytes = room;
  void* const memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  void* start = memory;
  if (wanted >= kHugePage) madvise(std::align(kHugePage, wanted, start, room), wanted, MADV_HUGEPAGE);
  return {static_cast<float*>(start), [memory, bytes](float* /*start*/) { munmap(memory, bytes); }};
}

/// A sanitizer sees neither the ends of a buffer within a mapping, nor its release to the pool.
#ifdef OFFRAMP_SANITIZED
constexpr bool kFromHeap = true;
#else
constexpr bool kFromHeap = false;
#endif

Buffer heap_floats(int64_t count) {
  constexpr std::align_val_t kLine{64};
  return {new (kLine) float[count], [](float* data) { operator delete[](data, kLine); }};
}

}  // namespace

// Layers lie one after another in large chunks: those get huge pages, and fetching ahead in one layer's
// weights runs on into the next one's.
Buffer allocate_floats(int64_t count) {
  if (kFromHeap) return heap_floats(count);
  constexpr int64_t kChunk = int64_t{4} << 20;
  thread_local std::weak_ptr<float> current;
  thread_local int64_t used = 0;
  count = round_up(count, 16);
  if (count > kChunk / 2) return map_floats(count);
  Buffer chunk = current.lock();
  if (!chunk || used + count > kChunk) {
    current = chunk = map_floats(kChunk);
    used = 0;
  }
  return {chunk, chunk.get() + std::exchange(used, used + count)};
}

Buffer borrow_floats(int64_t count) {
  if (kFromHeap) return heap_floats(count);
  static Pool& pool = *new Pool;  // Never destroyed: tensors may outlive static objects.
  // Two sizes an octave, so that inputs of ever-changing size share few kinds of block.
  const auto step = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(count)) / 2);
  const int64_t capacity = round_up(count, std::max(step, kPageFloats));
  Buffer block = pool.take(capacity);
  if (!block) block = map_floats(capacity);
  float* data = block.get();
  return {data,
          [block = std::move(block), capacity](float*) mutable { pool.give(std::move(block), capacity); }};
}

}  // namespace offramp
