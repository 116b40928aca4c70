#pragma once

#include "serve/inference_protocol.h"
#include "streams/remote_tail.h"

// The forms in which an input travels to a server, written on one side and read on the other.
namespace offramp {

/// Of all that decides a classifier's answers: its weights, its exits and how it crops.
std::string wire_fingerprint(const EarlyExitModel& model);

/// The smallest of the JPEG file, the crop and the features in bytes.
WireMessage write_handover(const EarlyExitModel& model, const Handover& input);

/// The protocol's description of the forms.
Json describe_inputs(const EarlyExitModel& model);

/// One input of a request. Decoding it is the costly part, and so is left for a core that has time.
struct ReceivedInput {
  int stage;  ///< Whose output `decode` gives, as [1, C, H, W]; -1 for the network's input.
  std::function<at::Tensor()> decode;
};

/// This and `decode` throw `InputError`. `message` must outlive the result.
std::vector<ReceivedInput> read_handover(const EarlyExitModel& model, const WireMessage& message);

}  // namespace offramp
