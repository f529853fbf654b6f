/*
 * No grant id, event id or reconcile ticket is given twice, even where writes that gave some have
 * been lost. A leader that cannot rule such a loss out skips ids before its first write:
 *
 *     after                                   known from                          it skips
 *     a crash under HOTSHELF_ACK_MEMORY       BATCH_ACKED_EARLY on the last batch  10^7
 *     a promotion that may have lost writes   an epoch of a later era              10^10
 *     a start from a backup or a salvage      the file COPY_MARKER_NAME            10^10
 *
 * The last two add 100 for each millisecond since the data's last write, so that two nodes which
 * start from the same data at different times stay apart. Each mark lasts until the skip is synced.
 */
#pragma once

#include "engine/core/fact.h"
#include "engine/values/status.h"

struct engine;

struct id_debt {
    bool has_crashed, is_copy;
    bool is_owed; /* a skip is to come, and no write may precede it */
    /* Under HOTSHELF_ACK_MEMORY, writes wait until this batch is synced, or a crash could hide it.
     */
    uint64_t guard_batch;
    uint64_t marker_batch; /* once this one is synced, a copy's marker can go; or zero */
};

struct ids_skipped {
    int64_t epoch, count;
};

extern const struct fact_type ids_skipped;

/* After recovery. */
int id_skip_open(struct engine *engine);

/* Before the first batch of an epoch is written. */
void id_skip_lead(struct engine *engine);

/* The leader's history takes the place of this node's, and what it owed. */
void id_skip_follow(struct engine *engine);

/* Each turn, before the open batch is sealed. */
void id_skip_advance(struct engine *engine);

/* A lone copy skips only at its first write, so until then it is exactly what was copied. */
hotshelf_status id_skip_before_write(struct engine *engine, struct refusal *refusal);
