/*
 * Turns a snapshot of the state into a checkpoint's records, a little at a time.
 *
 * A record is encoded as a fact is. Some are facts; the others have the high bit set in their code,
 * and say what no fact could, or say it more briefly. Each domain's checkpoint.c has its own.
 *
 * The walk can stop anywhere, as it keeps a stack of visits to come rather than of calls. A visitor
 * first puts its records, and then asks for further visits. Those come in the order asked for, each
 * with all that it asks for in turn.
 */
#pragma once

#include "engine/checkpoint/loader.h"
#include "engine/core/domain.h"
#include "engine/core/state.h"
#include "shm/containers/stream.h"

#define SAVER_OVERRUN (64 * KIB) /* what one visit may put */

/* `subject` is whatever was given with the visitor. What it peeks at lasts until it returns. */
typedef void saver_visitor(struct saver *saver, shm_ref record, shm_ref subject);
typedef void saver_entry_visitor(struct saver *saver, struct bytes entry, shm_ref subject);

struct saver {
    struct view view;
    struct record_table table;
    struct buffer visits;
    size_t older_visits; /* the size of `visits` before the visit at hand */
    uint8_t *end;        /* of the records */
    const uint8_t *full;
    bool digests;
    uint64_t chain, digest;
};

/* The view must stay whole: it is a snapshot's, or nothing is being written. */
void saver_open(struct saver *saver, struct view view);
void saver_close(struct saver *saver);

/*
 * Appends at `*end` until about `work` bytes' worth is done, or `full` is reached; beyond that
 * there must be room for SAVER_OVERRUN. Returns 1 while there is more, 0 at the end, or -ENOMEM.
 */
int saver_run(struct saver *saver, uint8_t **end, const uint8_t *full, size_t work);

/*
 * A hash of all the records, which does not depend on where in memory anything lies or on an
 * index's order. Nodes at the same batch have the same. Returns 0 or -ENOMEM.
 */
int saver_digest(struct view view, uint64_t *digest);

static inline const void *saver_peek(const struct saver *saver, shm_ref ref)
{
    return view_peek(&saver->view, ref);
}

/* An optional text object. */
static inline struct bytes saver_text(const struct saver *saver, shm_ref ref)
{
    return text_peek_in(&saver->view, ref);
}

void saver_put(struct saver *saver, const struct fact_type *type, const void *record);

/* Each asks for visits: to one record unless it is zero, or to all that a structure holds. */
void saver_then(struct saver *saver, saver_visitor *visit, shm_ref record, shm_ref subject);
void saver_tree(struct saver *saver, const struct tree *tree, saver_visitor *visit,
                shm_ref subject);
void saver_index(struct saver *saver, const struct index *index, saver_visitor *visit,
                 shm_ref subject);
void saver_stream(struct saver *saver, const struct stream *stream, saver_entry_visitor *visit,
                  shm_ref subject);
void saver_packed_list(struct saver *saver, shm_ref list, saver_entry_visitor *visit,
                       shm_ref subject);

/* The same for every packed list, each after a packed_list_begun record: see loader.h. */
void saver_packed_lists(struct saver *saver, const struct packed_lists *lists,
                        saver_entry_visitor *visit, shm_ref subject);
