/*
 * The sorted-set keys that connections watch, or wait to pop from. Applying a fact tells this table
 * which key has changed, so it hears of writes by every route, from tasks, and from a leader. A
 * change inside a savepoint counts only once the outermost one is kept.
 *
 * The host owns the table, as it must outlast the engine's being closed and opened. It is private
 * to the writer's thread.
 */
#pragma once

#include "shm/base/buffer.h"

#include <sys/queue.h>

struct wait;

/* A waiting request's place in the line for one key. */
struct key_place {
    TAILQ_ENTRY(key_place) in_line;
    struct watched_key *key;
    struct wait *wait;
};

struct watched_key {
    struct watched_key *next;
    uint64_t hash;
    struct bytes name;
    uint32_t holders; /* its watches and places */
    uint64_t changes;
    uint64_t mark;                /* to find a key that one connection watches twice */
    TAILQ_HEAD(, key_place) line; /* in order of arrival */
    bool is_tentative, is_due;    /* whether it is in those lists of the table */
    LIST_ENTRY(watched_key) in_tentative;
    TAILQ_ENTRY(watched_key) in_due;
    uint64_t batch; /* the host's: which will publish its last change. Zero after each change */
};

struct watched_keys {
    size_t count;
    uint64_t seed; /* of the hash, which the host sets */
    uint64_t flushes, last_mark;
    bool is_flush_tentative;
    LIST_HEAD(, watched_key) tentative; /* changed within the open savepoint */
    TAILQ_HEAD(, watched_key) due;      /* their lines may have something to pop */
    struct watched_key **chains;
};

void watched_keys_init(struct watched_keys *keys, uint64_t seed);

/* Nothing may be watched or waited for any more. */
void watched_keys_destroy(struct watched_keys *keys);

/* For applying facts */

void watched_keys_note_change(struct watched_keys *keys, struct bytes name, bool is_tentative);
void watched_keys_note_flush(struct watched_keys *keys, bool is_tentative);

/* At the end of the outermost savepoint. */
void watched_keys_settle(struct watched_keys *keys, bool keep);

/* Watching */

#define WATCHES_MAX 10000
#define WATCH_UNSEEN (-1)

struct watch {
    struct watched_key *key;
    uint64_t changes, flushes; /* when it began */
    int64_t expires_ms;        /* of the set then; zero if there was none; or WATCH_UNSEEN */
};

/* One connection's. It starts as zeros. */
struct watches {
    struct buffer each; /* of struct watch */
    size_t bytes;       /* about how much memory they take */
    bool is_broken;     /* a change may have been missed */
};

static inline size_t watches_count(const struct watches *watches)
{
    return watches->each.size / sizeof(struct watch);
}

static inline struct watch *watches_at(const struct watches *watches, size_t position)
{
    return (struct watch *)watches->each.data + position;
}

/* Comes before a run of watches_add(). */
void watches_begin_adding(struct watched_keys *keys, const struct watches *watches);

/* Does nothing for a key that is watched already. False without memory. */
bool watches_add(struct watched_keys *keys, struct watches *watches, struct bytes name);

/* Drops all but the first `count`. */
void watches_truncate(struct watched_keys *keys, struct watches *watches, size_t count);
void watches_clear(struct watched_keys *keys, struct watches *watches);

/* Whether none of the keys has changed, or expired by that time. */
bool watches_hold(const struct watched_keys *keys, const struct watches *watches, int64_t now_ms);

/* Waiting in line */

struct key_places {
    size_t count;
    size_t bytes; /* about how much memory they take */
    struct key_place each[];
};

/* With room for so many places. Null without memory. */
struct key_places *key_places_new(size_t most);

/* Joins the end of a key's line. False without memory. */
bool key_places_add(struct watched_keys *keys, struct key_places *places, struct bytes name,
                    struct wait *wait);

/* Leaves every line, and frees `places`. The keys for which others still wait become due. */
void key_places_free(struct watched_keys *keys, struct key_places *places);

/* Whether another request is ahead of this one, which need not be in the key's line. */
bool watched_keys_has_earlier(const struct watched_keys *keys, struct bytes name,
                              const struct wait *wait);

void watched_keys_end_due(struct watched_keys *keys, struct watched_key *key);
