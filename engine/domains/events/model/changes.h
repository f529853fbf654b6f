/*
 * The topic `change`, which mirrors follow: logical replication, by row images. While the topic has
 * a consumer, applying a fact also appends each row that it has changed, whole. So these events are
 * in no log, yet every node has the same, and one position says all that a mirror has.
 *
 * A row is the data as stored, with no deadline applied. It ends in the time at which it left the
 * server, or null. One function makes a table's row both for this topic and for MIRROR.SCAN, so a
 * scan gives just what the changes add up to.
 *
 * Scopes and periods are too large to send at each change. They get a notice, and the mirror reads
 * them before it acknowledges that.
 *
 * A shard gives rows only of the keys that it serves, so a move makes none at either end. The
 * catalog's rows come from the catalog's shard alone. Notices of slots and of the catalog's version
 * let a mirror merge all shards' changes in the order of their causes.
 */
#pragma once

#include "engine/command/command.h"
#include "engine/core/shard.h"
#include "engine/domains/events/model/topics.h"
#include "engine/values/mirror_table.h"

static inline const struct topics *changes_topics(const struct state *state)
{
    return heap_peek(&state->heap, state->root->topics);
}

static inline bool changes_are_wanted(const struct state *state)
{
    return __builtin_expect(topics_has_mirror(changes_topics(state)), 0);
}

/* Whether some mirror has registered, and has yet to acknowledge its first copy. */
static inline bool changes_await_copy(const struct state *state)
{
    const struct topics *topics = changes_topics(state);
    return topics_has_mirror(topics) &&
           (uint64_t)topics->mirror_marks.begun > topics->retention[TOPIC_CHANGE].released;
}

/* The number of the latest change. */
static inline uint64_t changes_newest(const struct state *state)
{
    return changes_topics(state)->streams[TOPIC_CHANGE].newest;
}

/* For a fact that allocates nothing, unless it has a row to append. */
static inline enum heap_need changes_least_need(const struct state *state)
{
    return changes_are_wanted(state) || state->root->shard ? HEAP_DELETE : HEAP_FREE;
}

/* Where rows go: to the topic if there is a `state`, or else to a reply. */
struct row_sink {
    struct view *view;
    const struct root *root;
    struct state *state;
    struct reply *reply;
    int64_t removed_ms; /* for the rows to come, or UNSET */
    size_t count;
};

static inline struct row_sink changes_sink(struct state *state)
{
    return (struct row_sink){&state->heap.latest, state->root, state, .removed_ms = UNSET};
}

/* For rows that the fact in hand takes away. */
static inline struct row_sink changes_removal_sink(struct state *state)
{
    return (struct row_sink){&state->heap.latest, state->root, state,
                             .removed_ms = state->root->time_ms};
}

/* An erasure of `user`, which may be NO_USER, blanks the whole row. */
void row_put(struct row_sink *sink, enum mirror_table table, struct bytes user,
             const hotshelf_value *values, size_t count);

#define NO_USER ((struct bytes){0})
#define ROW_PUT(sink, table, user, ...)                                                            \
    row_put(sink, table, user, (const hotshelf_value[]){__VA_ARGS__},                              \
            sizeof((const hotshelf_value[]){__VA_ARGS__}) / sizeof(hotshelf_value))

static inline hotshelf_value row_word(const char *word)
{
    return reply_text_value(word ? bytes_of(word) : (struct bytes){0});
}

/* Appends a notice of up to two texts. */
void changes_notify(struct state *state, enum mirror_table notice, struct bytes first,
                    struct bytes second);

/* As topics_skip(), with a notice by which a mirror can tell if it has changes that were lost. */
void changes_skip(struct state *state, uint64_t count);

/* For applying facts on a shard. These do nothing unless changes_are_wanted(). */
void changes_note_arrival(struct state *state, const struct move *move);
void changes_note_slots(struct state *state);

/* It follows each version's rows. On another shard, it precedes the rows that need that version. */
void changes_note_catalog(struct state *state);

/* What MIRROR.SCAN asks of a domain: see `find_rows` in struct command_group. */
struct row_scan;
typedef void row_putter(struct row_scan *scan, shm_ref record, struct bytes name);

struct row_scan {
    struct row_sink sink;
    const struct root *root;
    const struct request *request; /* whose items are the names that are wanted, if not all */
    uint32_t cursor;
    enum mirror_table table;
    struct bytes board, period; /* if it is of one period */

    /* The answer: an index whose records have the rows, and what puts those of one record. */
    struct index index;
    row_putter *put;
    shm_ref parents[2]; /* for `put` */
    bool is_gone;       /* that period has left the server */
};

static inline void row_scan_by(struct row_scan *scan, const struct index *index, row_putter *put)
{
    scan->index = *index;
    scan->put = put;
}

/* For a row that is in no index: whether this page is the one to have that name. */
bool row_scan_begins_with(const struct row_scan *scan, struct bytes name);

/*
 * Registers a mirror at the latest change. The second raises each counter to at least its number,
 * and lets go of all events.
 */
struct mirror_begun {
    struct bytes name, tenant;
};

struct ids_restored {
    int64_t grant, ticket, event;
};

extern const struct fact_type mirror_begun, ids_restored;

/* This is only ever an event, and the other only a record of checkpoints. */
extern const struct fact_type row_changed, mirror_marks_kept;
