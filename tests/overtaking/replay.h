/*
 * Runs an attached read against a recording, in which the writer moves from one stage to a later
 * one just before a chosen access to the segment. A fetch makes several accesses: it loads the
 * stamp, copies the first half and the second, and loads the stamp again and the horizon.
 */
#pragma once

#include "overtaking/recording.h"

#define REPLAY_NEVER UINT64_MAX

struct overtaking {
    enum stage from, to;
    uint64_t at;    /* the access, counted from zero; or REPLAY_NEVER */
    bool is_probed; /* first, as in a batch of reads */
};

struct replayed {
    uint64_t fetches, accesses;
    bool lapped;
};

/* `report` is told of a read that breaks the rules of a view, and does not return. */
void replay_open(const struct recording *recording, void (*report)(const char *fault));
void replay_close(void);

struct replayed replay_read(const struct request *request, struct overtaking overtaking,
                            struct reply *reply);
