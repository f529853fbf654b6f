/* For a connector that tries again after a failure which may pass. */
#pragma once

#include "shm/base/failure.h"

#include <stdint.h>

struct trouble {
    int64_t pause_ms; /* zero while there is none */
    struct failure last;
};

/* Prints the cause, unless it is the same as before, and pauses for longer each time. */
void trouble_note(struct trouble *trouble, const char *cause);

/* After any success. */
void trouble_end(struct trouble *trouble);
