/*
 * The event files' part in recovery. Replay makes every event since the checkpoint again, which may
 * be far more than memory has room for. So after each batch, those that a file has are let go.
 */
#pragma once

#include "engine/checkpoint/restore.h"
#include "engine/domains/events/tasks/event_spill.h"

struct event_recovery {
    struct restore_hooks hooks;
    struct files *files;
    struct event_catalog *catalog;
    /* Takes what the files lack and memory has no room for. If null, no file is changed. */
    struct event_spill *spill;

    struct event_files_end ends[TOPICS];
    bool is_tidy;

    /* What the files say of the log, and the name of one that does. */
    uint64_t log_id, batch;
    struct file_name witness;

    /* Without `spill`, recovery goes on past damaged files, and leaves their error here. */
    int error;
    struct failure failure;
    struct failure spill_failure; /* why events had to stay in memory, in any attempt; or empty */
};

/* Give `hooks` to restore(), which then fills the catalog. */
void event_recovery_init(struct event_recovery *recovery, struct files *files,
                         struct event_catalog *catalog, struct event_spill *spill);
