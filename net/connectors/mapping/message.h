/* A message from outside, as a map sees it. */
#pragma once

#include "shm/base/bytes.h"

struct message {
    struct bytes key, value; /* `data` is null for none. A message with no value is a tombstone */
    struct bytes topic;
    int64_t partition, offset;
    int64_t time_ms; /* or UNSET */
};
