/*
 * Copies a shard's collections, and knows which ones the topic has said are out of date. That list
 * is only in memory. It is safe there because no notice is acknowledged until its copy has been
 * committed.
 */
#pragma once

#include "net/connectors/sql/collection.h"

struct copier {
    struct mirror *mirror;
    GHashTable *known; /* of struct stale_copy: those that are stale, or were copied a moment ago */
    struct slot_set arrived; /* all periods of these slots are stale, and have yet to be listed */
    int64_t arrived_id;      /* the id before the first such notice, or UNSET */
};

void copier_init(struct copier *copier, struct mirror *mirror);
void copier_free(struct copier *copier);
void copier_clear(struct copier *copier);

/* `settled_id` is the id of the change before the notice. */
void copier_note_stale(struct copier *copier, const struct collection *collection,
                       int64_t settled_id);

/* Slots have come from a shard that will not send the periods which the mirror may lack. */
void copier_note_arrival(struct copier *copier, struct slot_range slots, int64_t settled_id);

/* The topic has brought it, or it has left the server. With no `period`, all of a board's. */
void copier_note_fresh(struct copier *copier, hotshelf_value board, const hotshelf_value *period);

/* The id of the last change that no stale collection waits for. It is UNSET if there is none. */
int64_t copier_settled_id(const struct copier *copier);

/*
 * Replaces a collection in the open transaction, unless it is as last copied. `*is_put_off` means
 * that the mirror must follow the topic further first, and nothing was done.
 */
bool copier_copy(struct copier *copier, const struct collection *collection, bool *is_put_off);

/*
 * Copies stale collections for a while, in the open transaction. Unless `is_urgent`, each rests for
 * ten times as long as its last copy took, so that one which keeps changing cannot take all the
 * time.
 */
bool copier_copy_stale(struct copier *copier, bool is_urgent);
bool copier_has_due(const struct copier *copier);
