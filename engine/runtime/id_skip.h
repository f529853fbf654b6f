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

#include "engine/values/status.h"

struct engine;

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
