#include <iostream>

#include "cli/arguments.h"
#include "cli/console.h"
#include "offramp/error.h"

int main(int count, char** words) {
  using namespace offramp::cli;
  try {
    const Action action = parse_arguments(count, words);
    catch_signals();
    const int status = action();
    if (!std::cout.flush()) throw offramp::WriteError("cannot write to standard output");
    return status;
  } catch (const offramp::Cancelled&) {
    say("offramp: stopped");
    return 128 + caught_signal();
  } catch (const std::bad_alloc&) {
    complain("out of memory");
  } catch (const std::exception& error) {
    const std::string message = error.what();
    // LibTorch appends a stack trace to its own messages.
    complain(message.substr(0, message.find("\nException raised from")));
  }
  return 1;
}
