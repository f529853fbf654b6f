#include "engine/checkpoint/saver.h"

#define XXH_INLINE_ALL
#include <errno.h>
#include <stdlib.h>
#include <xxhash.h>

#define TREE_RUN 32
#define VISIT_WORK 16 /* what a visit costs, in bytes put, even if it puts none */
#define RECORD_PREFETCH 64

struct visit {
    void (*step)(struct saver *saver, struct visit *next);
    void (*step_for_each)(struct saver *saver, struct visit *next);
    union {
        saver_visitor *visit;
        saver_entry_visitor *visit_entry;
    };
    shm_ref record, subject;
    uint64_t cursor;
    union {
        struct tree tree;
        struct index index;
        struct stream stream;
        struct packed_list_place place;
    };
    uint64_t chain; /* for a digest: a hash of the records that led here */
};

static void push(struct saver *saver, struct visit *next)
{
    next->chain = saver->chain;
    buffer_append(&saver->visits, next, sizeof *next);
}

static bool must_yield(const struct saver *saver)
{
    return saver->visits.size > saver->older_visits || saver->end >= saver->full;
}

void saver_put(struct saver *saver, const struct fact_type *type, const void *record)
{
    INVARIANT(saver->visits.size == saver->older_visits &&
              saver->end + FACT_SIZE_MAX <= saver->full + SAVER_OVERRUN);
    INVARIANT(saver->table.types[type->code] == type); /* it is in its domain's `records` */
    size_t size = fact_encode(type, record, saver->end);
    if (saver->digests) {
        saver->chain = XXH3_64bits_withSeed(saver->end, size, saver->chain);
        saver->digest += saver->chain;
    }
    saver->end += size;
}

static void step_record(struct saver *saver, struct visit *next)
{
    next->visit(saver, next->record, next->subject);
}

void saver_then(struct saver *saver, saver_visitor *visit, shm_ref record, shm_ref subject)
{
    if (record)
        push(saver, &(struct visit){step_record, .visit = visit, record, subject});
}

struct walk {
    struct saver *saver;
    const struct visit *next;
};

/* The records of a run all come from memory together, while the first waits its turn. */
static void push_record(shm_ref record, void *context)
{
    const struct walk *walk = context;
    const struct visit *next = walk->next;
    view_prefetch(&walk->saver->view, record, RECORD_PREFETCH);
    if (walk->saver->view.snapshot)
        __builtin_prefetch(snapshot_place(walk->saver->view.snapshot, record));
    push(walk->saver,
         &(struct visit){next->step_for_each, .visit = next->visit, record, next->subject});
}

static void step_tree(struct saver *saver, struct visit *next)
{
    struct tree_entry run[TREE_RUN];
    uint32_t count = tree_range(&saver->view, &next->tree, (uint32_t)next->cursor, TREE_RUN, run);
    const struct snapshot *snapshot = saver->view.snapshot;
    for (uint32_t i = 0; i < count; i++) {
        view_load(&saver->view, run[i].item, RECORD_PREFETCH / 2);
        if (snapshot)
            (void)*(volatile uint32_t *)snapshot_place(snapshot, run[i].item);
    }
    /* Most records ask for no further visit, and so need not go by way of the stack. */
    uint32_t done = 0;
    for (struct visit each = {.visit = next->visit, .subject = next->subject};
         done < count && !must_yield(saver); saver->chain = next->chain) {
        each.record = run[done++].item;
        each.place = (struct packed_list_place){0};
        next->step_for_each(saver, &each);
    }
    for (uint32_t i = done; i < count; i++)
        push_record(run[i].item, &(struct walk){saver, next});
    if ((next->cursor += count) < next->tree.count)
        push(saver, next);
}

void saver_tree(struct saver *saver, const struct tree *tree, saver_visitor *visit, shm_ref subject)
{
    push(saver,
         &(struct visit){step_tree, step_record, {visit}, .subject = subject, .tree = *tree});
}

static void step_index(struct saver *saver, struct visit *next)
{
    next->cursor = index_scan(&saver->view, &next->index, (uint32_t)next->cursor, push_record,
                              &(struct walk){saver, next});
    if (next->cursor != 0)
        push(saver, next);
}

void saver_index(struct saver *saver, const struct index *index, saver_visitor *visit,
                 shm_ref subject)
{
    push(saver,
         &(struct visit){step_index, step_record, {visit}, .subject = subject, .index = *index});
}

static void step_stream(struct saver *saver, struct visit *next)
{
    struct stream_cursor cursor;
    stream_open(&cursor, &saver->view, &next->stream, next->cursor);
    for (struct bytes entry; !must_yield(saver) && (entry = stream_next(&cursor)).data;)
        next->visit_entry(saver, entry, next->subject);
    if ((next->cursor = cursor.number) < next->stream.newest)
        push(saver, next);
}

void saver_stream(struct saver *saver, const struct stream *stream, saver_entry_visitor *visit,
                  shm_ref subject)
{
    push(saver, &(struct visit){step_stream, .visit_entry = visit, .subject = subject,
                                .cursor = stream->dropped, .stream = *stream});
}

static void step_entries(struct saver *saver, struct visit *next)
{
    struct packed_list_cursor cursor;
    packed_list_open_at(&cursor, &saver->view, next->record);
    if (next->place.part)
        packed_list_move_to(&cursor, next->place);
    for (const char *entry; (entry = packed_list_next(&cursor));) {
        next->visit_entry(saver, (struct bytes){entry, cursor.place.size}, next->subject);
        if (must_yield(saver)) {
            next->step = step_entries;
            next->place = cursor.place;
            push(saver, next);
            return;
        }
    }
}

void saver_packed_list(struct saver *saver, shm_ref list, saver_entry_visitor *visit,
                       shm_ref subject)
{
    push(saver, &(struct visit){step_entries, .visit_entry = visit, list, subject});
}

static void step_packed_list(struct saver *saver, struct visit *next)
{
    struct packed_list_label label = packed_list_label(&saver->view, next->record);
    int64_t deadline = saver->digests ? 0 : label.deadline; /* which only says when to look again */
    saver_put(saver, &packed_list_begun,
              &(struct packed_list_begun){label.name, deadline, label.entries});
    step_entries(saver, next);
}

static void step_packed_list_without_deadline(struct saver *saver, struct visit *next)
{
    if (packed_list_label(&saver->view, next->record).deadline == DEADLINE_NEVER)
        step_packed_list(saver, next);
}

/* Those with deadlines go in their order, so that loading only appends to the tree. */
void saver_packed_lists(struct saver *saver, const struct packed_lists *lists,
                        saver_entry_visitor *visit, shm_ref subject)
{
    push(saver, &(struct visit){step_tree, step_packed_list, .visit_entry = visit,
                                .subject = subject, .tree = lists->deadlines.tree});
    if (lists->deadlines.tree.count < lists->index.count)
        push(saver,
             &(struct visit){step_index, step_packed_list_without_deadline, .visit_entry = visit,
                             .subject = subject, .index = lists->index});
}

void saver_open(struct saver *saver, struct view view)
{
    *saver = (struct saver){.view = view};
    record_table_init(&saver->table);
    for (size_t i = DOMAINS; i-- > 0;)
        saver_then(saver, state_domains[i]->saved->save, view.header->root, 0);
}

void saver_close(struct saver *saver)
{
    buffer_free(&saver->visits);
}

static void step(struct saver *saver)
{
    struct visit next;
    saver->older_visits = saver->visits.size -= sizeof next;
    memcpy(&next, saver->visits.data + saver->visits.size, sizeof next);
    saver->chain = next.chain;
    next.step(saver, &next);
    /* The first to be asked for must come off the stack first. */
    struct visit *first = (struct visit *)(saver->visits.data + saver->older_visits);
    for (struct visit *end = (struct visit *)(saver->visits.data + saver->visits.size);
         end - first > 1; first++) {
        next = *--end;
        *end = *first;
        *first = next;
    }
}

int saver_run(struct saver *saver, uint8_t **end, const uint8_t *full, size_t work)
{
    saver->end = *end;
    saver->full = (size_t)(full - *end) > work ? *end + work : full;
    for (size_t steps = 0; saver->visits.size > 0 && !saver->visits.failed &&
                           saver->end < saver->full && steps * VISIT_WORK < work;
         steps++)
        step(saver);
    *end = saver->end;
    return saver->visits.failed ? -ENOMEM : saver->visits.size > 0;
}

int saver_digest(struct view view, uint64_t *digest)
{
    uint8_t *records = malloc(2 * SAVER_OVERRUN);
    struct saver saver;
    saver_open(&saver, view);
    saver.digests = true;
    int result = records ? 1 : -ENOMEM;
    while (result > 0)
        result = saver_run(&saver, &(uint8_t *){records}, records + SAVER_OVERRUN, SAVER_OVERRUN);
    *digest = saver.digest;
    saver_close(&saver);
    free(records);
    return result;
}
