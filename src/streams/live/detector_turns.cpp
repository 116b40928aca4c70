#include "streams/live/detector_turns.h"

#include <algorithm>

namespace offramp {

DetectorTurns::DetectorTurns(const std::function<void()>& prepare)
    : thread_([this, prepare](const std::stop_token& stop) {
        prepare();
        serve(stop);
      }) {}

bool DetectorTurns::take(const Claim& claim, const std::function<void()>& work,
                         const std::function<bool()>& give_up) {
  constexpr std::chrono::milliseconds kBetweenAsks(10);
  constexpr double kLongestCatchUp = 0.5;
  Ticket ticket{claim, work};
  std::unique_lock lock(mutex_);
  const auto place = waiting_.insert(waiting_.end(), &ticket);
  // A stream that has a backlog for a moment catches up first. One that always has must still get its turn.
  for (bool may_give_up = claim.wanting.seconds() < kLongestCatchUp; !ticket.started; may_give_up = true) {
    if (may_give_up && give_up()) {
      waiting_.erase(place);
      return false;
    }
    changed_.notify_all();
    finished_.wait_for(lock, kBetweenAsks);
  }
  finished_.wait(lock, [&] { return ticket.done; });
  if (ticket.failure) std::rethrow_exception(ticket.failure);
  return true;
}

void DetectorTurns::serve(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [&] { return !waiting_.empty(); })) {
    const auto next =
        std::ranges::max_element(waiting_, {}, [](const Ticket* ticket) { return ticket->claim.urgency(); });
    Ticket& ticket = **next;
    waiting_.erase(next);
    ticket.started = true;
    lock.unlock();
    try {
      ticket.work();
    } catch (...) {
      ticket.failure = std::current_exception();
    }
    lock.lock();
    ticket.done = true;
    finished_.notify_all();
  }
}

}  // namespace offramp
