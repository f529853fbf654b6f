/*
 * Reads the log back, changing nothing.
 *
 * The log ends at the first place where the next batch is not. That may be a torn write, which was
 * never acknowledged and can go, or damage, which must not pass in silence. What tells them apart
 * is the rest of the files: a later batch that counts the missing one as durable proves damage.
 */
#pragma once

#include "engine/store/batch.h"
#include "shm/failure.h"

struct recovery {
    struct batch_header last; /* zeros for a new log */
    uint32_t file_number;     /* where the log ends */
    uint64_t offset;
    uint32_t last_file_number; /* files after the end are spares, or torn */
    bool torn;                 /* there is something other than zeros after the end */
};

/* Applies one batch's facts. Fails with -EBADMSG, -ENOTSUP or -ENOMEM. */
typedef int recovery_replay(void *context, struct bytes facts);

int recovery_run(struct recovery *recovery, struct files *files, recovery_replay *replay,
                 void *context, struct failure *failure);
