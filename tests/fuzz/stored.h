/* What the targets for the log and the checkpoint share: data directories on a simulated disk. */
#pragma once

#include "engine/checkpoint/restore.h"
#include "engine/core/state.h"
#include "fuzz/fuzz.h"
#include "support/disk.h"

struct stored {
    struct random random;
    struct disk disk;
    struct log_place end;
};

/* Begins a log, with its first and empty batch. */
void stored_init(struct stored *stored);
void stored_destroy(struct stored *stored);

void stored_add_batch(struct stored *stored, struct bytes facts);
void stored_begin_file(struct stored *stored);
void stored_add_wal_end_marker(struct stored *stored);

/* Says that these frames of records are the state so far. */
void stored_add_checkpoint(struct stored *stored, const struct bytes *frames, size_t count);

/* Overwrites, cuts short or removes the named files, as the input says. */
void stored_damage(struct stored *stored, const char *const *names, size_t count,
                   struct bytes input);

/* Returns whether it loaded. A refusal must be one of recovery's, and name a file. */
bool stored_restore(struct stored *stored, struct state *state, struct restored *restored);

/* Whatever loads and passes the validators must go through a checkpoint, and pass them again. */
void stored_try(struct stored *stored);
