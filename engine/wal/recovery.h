/*
 * Reads a data directory back, changing nothing: the checkpoint if there is one, then the log.
 *
 * The log ends at the first place where the next batch is not. That may be a torn write, which was
 * never acknowledged and can go, or damage, which must not pass in silence. What tells them apart
 * is the rest of the files: a later batch, or the end marker, may count the missing one as synced.
 */
#pragma once

#include "engine/wal/checkpoint_file.h"

struct recovery {
    struct log_place end;          /* as far as it has come; `last` is zeros for a new log */
    uint32_t first_file_number;    /* files before the checkpoint's are left over from it */
    uint32_t start_file_number;    /* the checkpoint's, or 1 */
    uint32_t last_file_number;     /* files after the end are preallocated, or torn */
    uint64_t checkpoint_size;      /* zero without one */
    uint64_t checkpoint_checksum;  /* its header's */
    bool in_checkpoint;            /* it has been begun, and not finished */
    uint64_t log_size, facts_size; /* of the batches after it */
    uint64_t doubtful;             /* see batch_doubt_after() */
    bool torn;                     /* there is something other than zeros after the end */
    struct event_reliance events;  /* the checkpoint's */
};

/* Takes what is read. -EBADMSG, -ENOTSUP and -ENOMEM are put into words, with their place. */
struct recovery_sink {
    /* A frame of the checkpoint; after the last, null `data`. */
    int (*load)(struct recovery_sink *sink, struct bytes records);
    int (*replay)(struct recovery_sink *sink, const struct batch_header *header,
                  struct bytes facts);
    bool live; /* a server may be writing: it is enough to reach what was synced at the start */
};

int recovery_run(struct recovery *recovery, struct files *files, struct recovery_sink *sink,
                 struct failure *failure);
