/*
 * The records with a SEQ that were refused for a cause that may pass, and have yet to come again.
 * Were a later number of the same producer taken first, they would then pass for replays, and be
 * lost. So the later one is refused too, on any connection, and joins them.
 *
 * This is in the server's private memory, as such a refusal comes just when nothing can be logged.
 * A number that is not above its producer's last is settled. So accepting a record changes nothing
 * here, and rolling one back needs nothing undone.
 */
#pragma once

#include "engine/command/command.h"

struct state;

#define RETRIES_NUMBERS_MAX 1000000 /* of one producer */
#define RETRIES_TOTAL_MAX 8000000
#define RETRIES_PRODUCERS_MAX 10000

struct retries {
    void *producers; /* a GTree; null while nothing is awaited */
    size_t numbers;
};

/* Whether a request that was refused so may be accepted when it is sent again. */
static inline bool retries_may_pass(hotshelf_status status)
{
    return status == HOTSHELF_TRYAGAIN || status == HOTSHELF_OOM || status == HOTSHELF_READONLY ||
           status == HOTSHELF_LOADING;
}

/* These take a BOARD.RECORD that is well formed, and do nothing with one that has no SEQ. */

/* Refuses it with TRYAGAIN if an earlier number is awaited. */
hotshelf_status retries_admit(const struct retries *retries, struct state *state,
                              const struct request *request, struct refusal *refusal);

/* It may pass if it is sent again. False if a limit keeps that from being remembered. */
bool retries_await(struct retries *retries, const struct request *request);

/* It has been refused for good. */
void retries_cancel(struct retries *retries, const struct request *request);

/* A board has been dropped, and its producers with it. */
void retries_drop_board(struct retries *retries, struct bytes board);

/* Frees what is settled. The state must not be one that may yet be rolled back. */
void retries_prune(struct retries *retries, struct state *state);

void retries_destroy(struct retries *retries);
