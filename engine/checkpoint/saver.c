#include "engine/checkpoint/saver.h"

#include "engine/checkpoint/loader.h"

#define XXH_INLINE_ALL
#include <errno.h>
#include <stdlib.h>
#include <xxhash.h>

#define TREE_RUN 32
#define TASK_WORK 16 /* in bytes put, for a visit that puts none */
#define RECORD_PREFETCH 64

struct task {
    void (*step)(struct saver *saver, struct task *task);
    void (*step_for_each)(struct saver *saver, struct task *task);
    union {
        saver_visitor *visit;
        saver_entry_visitor *visit_entry;
    };
    shm_ref record, subject;
    uint64_t cursor;
    union {
        struct tree tree;
        struct index index;
        struct tape tape;
        struct shelf_place place;
    };
    uint64_t chain; /* for a digest: a hash of the records that led here */
};

static void push(struct saver *saver, struct task *task)
{
    task->chain = saver->chain;
    buffer_append(&saver->tasks, task, sizeof *task);
}

static bool must_yield(const struct saver *saver)
{
    return saver->tasks.size > saver->older_tasks || saver->end >= saver->full;
}

void saver_put(struct saver *saver, const struct fact_type *type, const void *record)
{
    INVARIANT(saver->tasks.size == saver->older_tasks &&
              saver->end + FACT_SIZE_MAX <= saver->full + SAVER_OVERRUN);
    size_t size = fact_encode(type, record, saver->end);
    if (saver->digests) {
        saver->chain = XXH3_64bits_withSeed(saver->end, size, saver->chain);
        saver->digest += saver->chain;
    }
    saver->end += size;
}

static void step_record(struct saver *saver, struct task *task)
{
    task->visit(saver, task->record, task->subject);
}

void saver_then(struct saver *saver, saver_visitor *visit, shm_ref record, shm_ref subject)
{
    if (record)
        push(saver, &(struct task){step_record, .visit = visit, record, subject});
}

struct walk {
    struct saver *saver;
    const struct task *task;
};

/* The records of a run all come from memory together, while the first waits its turn. */
static void push_record(shm_ref record, void *context)
{
    const struct walk *walk = context;
    const struct task *task = walk->task;
    view_prefetch(&walk->saver->view, record, RECORD_PREFETCH);
    if (walk->saver->view.snapshot)
        __builtin_prefetch(snapshot_place(walk->saver->view.snapshot, record));
    push(walk->saver,
         &(struct task){task->step_for_each, .visit = task->visit, record, task->subject});
}

static void step_tree(struct saver *saver, struct task *task)
{
    struct tree_entry run[TREE_RUN];
    uint32_t count = tree_range(&saver->view, &task->tree, (uint32_t)task->cursor, TREE_RUN, run);
    const struct snapshot *snapshot = saver->view.snapshot;
    for (uint32_t i = 0; i < count; i++) {
        view_load(&saver->view, run[i].item, RECORD_PREFETCH / 2);
        if (snapshot)
            (void)*(volatile uint32_t *)snapshot_place(snapshot, run[i].item);
    }
    for (uint32_t i = 0; i < count; i++)
        push_record(run[i].item, &(struct walk){saver, task});
    if ((task->cursor += count) < task->tree.count)
        push(saver, task);
}

void saver_tree(struct saver *saver, const struct tree *tree, saver_visitor *visit, shm_ref subject)
{
    push(saver, &(struct task){step_tree, step_record, {visit}, .subject = subject, .tree = *tree});
}

static void step_index(struct saver *saver, struct task *task)
{
    task->cursor = index_scan(&saver->view, &task->index, (uint32_t)task->cursor, push_record,
                              &(struct walk){saver, task});
    if (task->cursor != 0)
        push(saver, task);
}

void saver_index(struct saver *saver, const struct index *index, saver_visitor *visit,
                 shm_ref subject)
{
    push(saver,
         &(struct task){step_index, step_record, {visit}, .subject = subject, .index = *index});
}

static void step_tape(struct saver *saver, struct task *task)
{
    struct tape_cursor cursor;
    tape_open(&cursor, &saver->view, &task->tape, task->cursor);
    for (struct bytes entry; !must_yield(saver) && (entry = tape_next(&cursor)).data;)
        task->visit_entry(saver, entry, task->subject);
    if ((task->cursor = cursor.number) < task->tape.newest)
        push(saver, task);
}

void saver_tape(struct saver *saver, const struct tape *tape, saver_entry_visitor *visit,
                shm_ref subject)
{
    push(saver, &(struct task){step_tape, .visit_entry = visit, .subject = subject,
                               .cursor = tape->dropped, .tape = *tape});
}

static void step_entries(struct saver *saver, struct task *task)
{
    struct shelf_cursor cursor;
    shelf_open_at(&cursor, &saver->view, task->record);
    if (task->place.part)
        shelf_move_to(&cursor, task->place);
    for (const char *entry; (entry = shelf_next(&cursor));) {
        task->visit_entry(saver, (struct bytes){entry, cursor.place.size}, task->subject);
        if (must_yield(saver)) {
            task->step = step_entries;
            task->place = cursor.place;
            push(saver, task);
            return;
        }
    }
}

void saver_shelf(struct saver *saver, shm_ref shelf, saver_entry_visitor *visit, shm_ref subject)
{
    push(saver, &(struct task){step_entries, .visit_entry = visit, shelf, subject});
}

static void step_shelf(struct saver *saver, struct task *task)
{
    struct shelf_label label = shelf_label(&saver->view, task->record);
    int64_t alarm = saver->digests ? 0 : label.alarm; /* which only says when to look again */
    saver_put(saver, &shelf_begun, &(struct shelf_begun){label.name, alarm, label.entries});
    step_entries(saver, task);
}

static void step_shelf_without_alarm(struct saver *saver, struct task *task)
{
    if (shelf_label(&saver->view, task->record).alarm == ALARM_NEVER)
        step_shelf(saver, task);
}

/* Those with alarms go in their order, so that loading only appends to the tree. */
void saver_shelves(struct saver *saver, const struct shelves *shelves, saver_entry_visitor *visit,
                   shm_ref subject)
{
    push(saver, &(struct task){step_tree, step_shelf, .visit_entry = visit, .subject = subject,
                               .tree = shelves->alarms.tree});
    if (shelves->alarms.tree.count < shelves->index.count)
        push(saver, &(struct task){step_index, step_shelf_without_alarm, .visit_entry = visit,
                                   .subject = subject, .index = shelves->index});
}

void saver_open(struct saver *saver, struct view view)
{
    *saver = (struct saver){.view = view};
    for (size_t i = DOMAINS; i-- > 0;)
        saver_then(saver, state_domains[i]->saved->save, view.header->root, 0);
}

void saver_close(struct saver *saver)
{
    buffer_free(&saver->tasks);
}

static void step(struct saver *saver)
{
    struct task task;
    saver->older_tasks = saver->tasks.size -= sizeof task;
    memcpy(&task, saver->tasks.data + saver->tasks.size, sizeof task);
    saver->chain = task.chain;
    task.step(saver, &task);
    /* The first to be asked for must come off the stack first. */
    struct task *first = (struct task *)(saver->tasks.data + saver->older_tasks);
    for (struct task *end = (struct task *)(saver->tasks.data + saver->tasks.size); end - first > 1;
         first++) {
        task = *--end;
        *end = *first;
        *first = task;
    }
}

int saver_run(struct saver *saver, uint8_t **end, const uint8_t *full, size_t work)
{
    saver->end = *end;
    saver->full = (size_t)(full - *end) > work ? *end + work : full;
    for (size_t steps = 0; saver->tasks.size > 0 && !saver->tasks.failed &&
                           saver->end < saver->full && steps * TASK_WORK < work;
         steps++)
        step(saver);
    *end = saver->end;
    return saver->tasks.failed ? -ENOMEM : saver->tasks.size > 0;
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
