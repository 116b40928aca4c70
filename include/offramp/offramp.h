#pragma once

#include "offramp/error.h"
#include "offramp/media.h"
#include "offramp/model.h"
#include "offramp/results.h"
#include "offramp/scenery_change.h"
#include "offramp/temporal_exit_controller.h"
#include "offramp/train_gate.h"
#include "offramp/video_detector.h"
