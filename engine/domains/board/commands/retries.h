/*
 * Records with a SEQ that were refused for a temporary reason, and are awaited until they are sent
 * again. If a higher number of the same producer were accepted first, they would look like replays
 * and be lost. So the higher number is refused too, on any connection, and is awaited in turn.
 *
 * This is kept in the server's private memory, since such refusals happen exactly when nothing can
 * be logged. A number at or below its producer's last counts as settled. So accepting a record
 * changes nothing here, and rolling one back needs nothing undone.
 */
#pragma once

#include "engine/command/command.h"
#include "shm/base/handover.h"

struct state;

#define RETRIES_NUMBERS_MAX 1000000 /* of one producer */
#define RETRIES_TOTAL_MAX 8000000
#define RETRIES_PRODUCERS_MAX 10000

struct retries {
    void *producers; /* a GTree; null while nothing is awaited */
    size_t numbers;
};

/* Whether a request with this refusal may be accepted when it is sent again. */
static inline bool retries_may_pass(hotshelf_status status)
{
    return status == HOTSHELF_TRYAGAIN || status == HOTSHELF_OOM || status == HOTSHELF_READONLY ||
           status == HOTSHELF_LOADING || status == HOTSHELF_MOVED || status == HOTSHELF_CLUSTERDOWN;
}

/* These take a BOARD.RECORD that is well formed, and do nothing with one that has no SEQ. */

/* Refuses it with TRYAGAIN if an earlier number is awaited. */
hotshelf_status retries_admit(const struct retries *retries, struct state *state,
                              const struct request *request, struct refusal *refusal);

/* Remembers a temporary refusal. False if a limit prevents that. */
bool retries_await(struct retries *retries, const struct request *request);

/* Stops awaiting a record that has been refused for good. */
void retries_cancel(struct retries *retries, const struct request *request);

/* A board has been dropped, and its producers with it. */
void retries_drop_board(struct retries *retries, struct bytes board);

/*
 * Frees what is settled, and gives up on producers that have had no refusal for PRODUCER_IDLE_DAYS.
 * Do not call it while the state may still be rolled back.
 */
void retries_prune(struct retries *retries, struct state *state, int64_t now_ms);

/* Connections outlast a planned restart, so this must too. The successor's starts as zeros. */
void retries_hand_over(struct retries *retries, struct handover *handover);

void retries_destroy(struct retries *retries);
