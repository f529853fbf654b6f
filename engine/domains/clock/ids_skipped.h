/* The fact by which every kind of id jumps ahead. runtime/id_skip.h says when, and why. */
#pragma once

#include "engine/core/fact.h"

/* More facts than fit the two batches that may be unsynced. */
#define IDS_SKIP_FOR_CRASH INT64_C(10000000)
#define IDS_SKIP_MAX INT64_C(10000000000000)

struct ids_skipped {
    int64_t epoch, count;
};

extern const struct fact_type ids_skipped;
