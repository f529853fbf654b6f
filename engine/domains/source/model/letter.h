/* A dead letter is a message that could not be applied. It is kept whole, with the reason. */
#pragma once

#include "engine/domains/source/model/source.h"

#define LETTER_ID_MAX (INT64_MAX / 2)

/* Its source's name follows. */
struct letter {
    struct tree pieces; /* the value: texts, by where in it each begins */
    int64_t id, offset, rejected_ms;
    int64_t time_ms; /* the message's, or UNSET */
    shm_ref partition, reason, key;
    uint32_t size;
    uint32_t has_value; /* a tombstone has none */
    shm_ref part;       /* zero if it stands for the whole message */
};

/* On shards: it stands for the message's commands in these slots. The sink marks the others. */
struct letter_part {
    int64_t first, last, mark;
};

_Static_assert(sizeof(struct letter) == 80, "shared layout");

/* In any view: how many of the source's letters have a lower id. */
static inline uint32_t letter_rank(struct view *view, const struct source *source, int64_t id)
{
    return tree_rank(view, &source->letters, &(struct tree_key){id}, 0);
}

/* Zero if there is none. */
shm_ref letter_find(struct view *view, const struct source *source, int64_t id);

/* A lazy_free_disposer. */
void letter_free(struct heap *heap, shm_ref ref);

struct letter_added {
    struct bytes source, partition, reason, key;
    int64_t id, offset, rejected_ms, time_ms, has_value;
};

/* The value follows in pieces of up to TEXT_MAX, as a fact cannot hold it all. */
struct letter_extended {
    struct bytes source, piece;
    int64_t id;
};

struct letter_narrowed {
    struct bytes source;
    int64_t id;
    struct letter_part part;
};

struct letter_removed {
    struct bytes source;
    int64_t id;
};

extern const struct fact_type letter_added, letter_extended, letter_narrowed, letter_removed;
