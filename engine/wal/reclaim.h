/*
 * Gives back the disk of the files that a checkpoint has replaced. Freeing half a gigabyte at once
 * holds up the log's syncs for tens of milliseconds, so a file that has lost its name is emptied a
 * part at a time. One that anybody else has open, as a backup does, is left whole.
 */
#pragma once

#include "engine/wal/batch.h"

struct reclaim {
    struct files *files;
    struct file_job job;
    struct file_name name;
    int file; /* negative if there is none */
    uint64_t size_left;
    uint32_t next_number, end_number; /* of the log files still to go */
    bool busy;
};

void reclaim_init(struct reclaim *reclaim, struct files *files, uint32_t oldest_file_number);

/* Holds on to a file that is about to be replaced, if there is one. */
void reclaim_hold(struct reclaim *reclaim, const char *name);

/*
 * Frees the file that is held, and then the log's before `end_number`; it is `busy` until then. One
 * that cannot be removed is left for the next start.
 */
void reclaim_start(struct reclaim *reclaim, uint32_t end_number);

/* Removes and frees one file, if it exists, and is `busy` until then. None may be held. */
void reclaim_remove(struct reclaim *reclaim, const char *name);

/* The same for an open file that has lost its name. It closes that. */
void reclaim_free(struct reclaim *reclaim, int file);

/* Lets go of the file that is held. No job may be running. */
void reclaim_release(struct reclaim *reclaim);
