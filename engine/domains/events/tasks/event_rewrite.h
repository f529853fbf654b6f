/*
 * Blanks the events of erased users in this node's files, for a purge. Each file is copied a frame
 * at a time, and the copy is renamed over it. Blanking changes no size, so the catalog stays right,
 * and so does a reader that has the old file open.
 */
#pragma once

#include "engine/domains/events/tasks/event_spill.h"

enum rewrite_step {
    REWRITE_CHOOSING,
    REWRITE_OPENING,
    REWRITE_CREATING,
    REWRITE_READING,
    REWRITE_WRITING,
    REWRITE_RENAMING,
    REWRITE_SYNCING,
    REWRITE_TIDYING,
};

struct event_rewrite {
    struct event_spill *spill; /* null unless it has begun */
    int64_t round;             /* see topics_purge_event() */
    uint64_t through[TOPICS];  /* the frames that begin after these are blank already */
    uint32_t topic;
    uint64_t next, file_first; /* the numbers of the next event, and of its file's first */

    enum rewrite_step step;
    struct file_job job;
    bool working;
    int result;
    int error; /* of an attempt whose files are still being closed */
    struct file_name name;
    int source, draft; /* negative unless they are open */
    struct stored_frame stored;
    struct event_frame *frame;
    struct failure failure; /* empty unless the last attempt at a file has failed */
};

/* The events in memory have been blanked by now. */
void event_rewrite_begin(struct event_rewrite *rewrite, struct event_spill *spill, int64_t round);

/* No job may be running. It does nothing to one that is all zeros. */
void event_rewrite_end(struct event_rewrite *rewrite);

/*
 * Starts the next file job, if it can. Returns 1 once all is done, or an error, after which a
 * further call tries that file again. `log_bytes` of the disk are left to the log.
 */
int event_rewrite_advance(struct event_rewrite *rewrite, uint64_t log_bytes);
