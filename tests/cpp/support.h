#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "offramp/error.h"
#include "scratch_folder.h"

namespace offramp {

template <class Exception>
auto fails_with(const std::string& words) {
  return testing::ThrowsMessage<Exception>(testing::HasSubstr(words));
}

}  // namespace offramp
