/* The costliest request of each command, and the data that makes it so: see request_template.h. */
#pragma once

#include "perf/harness/bench.h"

struct worst_request {
    const char *request;  /* it is of the command that it ends with */
    const char *before;   /* optional: sent beforehand, and unmeasured, for each serial number */
    const char *refusal;  /* the word that it is refused with, if it is */
    bool is_sent_once;    /* it is not also pipelined, or put in an EXEC */
    bool is_sent_twice;   /* and no more often, in each of those; as is one with a `before` */
    uint32_t connections; /* so many others are open meanwhile, scaled as ^ does */
};

/* Each ends with a null. The server is to have a manual clock, and both are to be sent in order. */
extern const char *const worst_data[];
extern const struct worst_request worst_requests[];
