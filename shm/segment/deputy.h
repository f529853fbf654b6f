/*
 * A deputy stands in for a segment's owner while that executes its successor. It is a process that
 * shares the owner's old address space, and does nothing but wait. That serves two ends:
 *
 * - An exec releases the owner's mutex. Readers take the deputy for the owner meanwhile, so they
 *   do not stop to look for a new server. The kernel marks its death in the same way.
 * - The old address space is freed when the deputy ends, and not in the exec, where that would take
 *   time in proportion to the data.
 */
#pragma once

#include "shm/segment/layout.h"

#include <sys/types.h>

struct deputy {
    pid_t pid; /* a child, which the successor has to wait for */
    int fd;    /* it ends when this is closed: by the successor, or by a crash */
};

/*
 * The caller must go on to an exec, or dismiss it. The deputy keeps `lock_fd` open for as long as
 * readers take it for the owner, so after a crash no new server starts behind their backs.
 */
int deputy_start(struct deputy *deputy, struct shm_header *header, int lock_fd);

/* For the successor, once it owns the segment. */
void deputy_relieve(struct shm_header *header);

/*
 * Ends one that has started, and waits for it. Do that before the segment is unmapped, or the
 * kernel could not mark its death, and readers would take the owner to be alive for ever.
 */
void deputy_dismiss(struct deputy *deputy);
