/* When checkpoints are made, and what they keep. */
#pragma once

#include "shm/base/bytes.h"

#define CHECKPOINT_AFTER_DEFAULT (64 * MIB)
#define CHECKPOINT_SLICE_DEFAULT (64 * KIB)

/* Zero is the default of each. */
struct checkpoint_options {
    /* A run begins when the log since the last has this size, and that of the last checkpoint. */
    uint64_t after_bytes;
    size_t slice_bytes; /* of records in a turn, while there are no writes; at most the default */
    bool keeps_log;     /* since the checkpoint before, for a follower that is a little behind */
};
