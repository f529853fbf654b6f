#include "engine/domains/todo/model/todo_checkpoint.h"

#include "engine/checkpoint/loader.h"
#include "engine/checkpoint/saver.h"
#include "engine/core/fact_codec.h"
#include "engine/domains/todo/model/run.h"
#include "engine/domains/todo/model/todo_facts.h"

/* Follows a kind's definition. */
struct kind_counted {
    struct bytes kind;
    int64_t policy_since_ms, second, runs_that_second;
};

static bool load_counted(struct loader *loader, const void *data)
{
    const struct kind_counted *record = data;
    struct heap *heap = &loader->state->heap;
    shm_ref ref = index_find(&heap->latest, &loader->state->root->kinds, record->kind);
    if (!ref)
        return false;
    struct kind *kind = heap_edit(heap, ref);
    kind->policy.since_ms = record->policy_since_ms;
    loader->link = &kind->policy.before;
    struct kind_counts *counts = kind_edit_counts(heap, ref);
    counts->second = record->second;
    counts->runs_that_second = record->runs_that_second;
    return true;
}

static const struct fact_field counted_fields[] = {
    FACT_NAME(struct kind_counted, kind),
    FACT_NUMBER(struct kind_counted, policy_since_ms, 0, TIME_MAX_MS),
    FACT_NUMBER(struct kind_counted, second, 0, TIME_MAX_MS),
    FACT_NUMBER(struct kind_counted, runs_that_second, 0, UINT48_MAX),
};

static const struct fact_type kind_counted = {
    .code = 0xa0,
    FIELDS(counted_fields),
    .load = load_counted,
};

/* The kind's earlier policies follow that, newest first. */
struct policy_kept {
    int64_t since_ms, keep_ms, on_expire;
};

static const struct fact_type policy_kept;

static bool load_policy(struct loader *loader, const void *data)
{
    const struct policy_kept *record = data;
    if (loader->previous != &kind_counted && loader->previous != &policy_kept)
        return false;
    struct kind_policy *policy = heap_alloc(&loader->state->heap, sizeof *policy, loader->link);
    *policy = (struct kind_policy){record->since_ms, record->keep_ms, (uint32_t)record->on_expire};
    loader->link = &policy->before;
    return true;
}

static const struct fact_field policy_fields[] = {
    FACT_NUMBER(struct policy_kept, since_ms, 0, TIME_MAX_MS),
    FACT_NUMBER(struct policy_kept, keep_ms, 0, DURATION_MAX_MS),
    FACT_NUMBER(struct policy_kept, on_expire, 0, KIND_BLOCK),
};

static const struct fact_type policy_kept = {
    .code = 0xa1,
    FIELDS(policy_fields),
    .load = load_policy,
};

static void save_policy(struct saver *saver, shm_ref ref, shm_ref subject)
{
    const struct kind_policy *policy = saver_peek(saver, ref);
    saver_put(saver, &policy_kept,
              &(struct policy_kept){policy->since_ms, policy->keep_ms, policy->on_expire});
    saver_then(saver, save_policy, policy->before, subject);
}

static struct bytes kind_name(const struct saver *saver, shm_ref kind)
{
    return text_at(saver_peek(saver, kind), sizeof(struct kind));
}

static void save_kind(struct saver *saver, shm_ref ref, shm_ref subject)
{
    const struct kind *kind = saver_peek(saver, ref);
    const struct kind_counts *counts = saver_peek(saver, kind->counts);
    struct bytes name = kind_name(saver, ref);
    struct kind_defined definition = kind_describe(&saver->view, ref);
    saver_put(saver, &kind_defined, &definition);
    if (counts->born || counts->catalog_paused)
        saver_put(saver, &kind_adopted,
                  &(struct kind_adopted){name, counts->born, counts->catalog_paused});
    saver_put(saver, &kind_paused, &(struct kind_paused){name, kind->paused});
    if (kind->dropped_ms != UNSET)
        saver_put(saver, &kind_dropped, &(struct kind_dropped){name, kind->dropped_ms});
    saver_put(saver, &kind_counted,
              &(struct kind_counted){name, kind->policy.since_ms, counts->second,
                                     counts->runs_that_second});
    saver_then(saver, save_policy, kind->policy.before, subject);
}

static const struct fact_type todos_begun;

static bool load_todos(struct loader *loader, const void *data)
{
    return loader_begin_packed_lists(loader, &todos_begun, &state_edit_root(loader->state)->todos,
                                     ((const struct packed_lists_begun *)data)->count,
                                     sizeof(struct todo_entry));
}

static const struct fact_type todos_begun = {
    .code = 0xa2,
    FIELDS(packed_lists_begun_fields),
    .load = load_todos,
};

static bool load_todo(struct loader *loader, const void *data)
{
    const struct todo_record *record = data;
    struct heap *heap = &loader->state->heap;
    shm_ref kind = index_find(&heap->latest, &loader->state->root->kinds, record->kind);
    struct todo_entry *entry =
        kind ? loader_add_entry(loader, &todos_begun, sizeof *entry + record->ref.size) : NULL;
    if (!entry)
        return false;
    todo_restore(heap, entry, kind, record);
    return true;
}

static const struct fact_field todo_fields[] = {
    TODO_STORED_FIELDS,
};

FACT_CODEC(todo_fields);

static const struct fact_type todo_kept = {
    .code = 0xa3,
    FIELDS_WITH_CODEC(todo_fields),
    .load = load_todo,
};

static void save_todo(struct saver *saver, struct bytes bytes, shm_ref subject)
{
    (void)subject;
    struct todo_record record =
        todo_record_stored(&saver->view, (struct bytes){0}, (const void *)bytes.data);
    saver_put(saver, &todo_kept, &record);
}

struct runs_begun {
    int64_t users, last_run;
};

static const struct fact_type runs_begun;

static bool load_runs(struct loader *loader, const void *data)
{
    const struct runs_begun *record = data;
    struct root *root = state_edit_root(loader->state);
    root->last_run = record->last_run;
    return loader_begin_packed_lists(loader, &runs_begun, &root->runs, record->users,
                                     sizeof(struct run_entry));
}

static const struct fact_field runs_fields[] = {
    FACT_NUMBER(struct runs_begun, users, 0, INT32_MAX),
    FACT_NUMBER(struct runs_begun, last_run, 0, UINT48_MAX),
};

static const struct fact_type runs_begun = {
    .code = 0xa4,
    FIELDS(runs_fields),
    .load = load_runs,
};

struct run_kept {
    struct bytes kind;
    struct runs runs;
};

static bool load_run(struct loader *loader, const void *data)
{
    const struct run_kept *record = data;
    struct state *state = loader->state;
    shm_ref kind = index_find(&state->heap.latest, &state->root->kinds, record->kind);
    struct run_entry *entry = kind ? loader_add_entry(loader, &runs_begun, sizeof *entry) : NULL;
    if (entry)
        runs_fill(&state->heap, entry, kind, record->runs);
    return entry != NULL;
}

static const struct fact_field run_fields[] = {
    FACT_NAME(struct run_kept, kind),
    FACT_NUMBER(struct run_kept, runs.last_granted, 1, UINT48_MAX),
    FACT_NUMBER(struct run_kept, runs.granted_ms, 0, TIME_MAX_MS),
    FACT_NUMBER(struct run_kept, runs.last_applied, 0, UINT48_MAX),
};

static const struct fact_type run_kept = {
    .code = 0xa5,
    FIELDS(run_fields),
    .load = load_run,
};

static void save_run(struct saver *saver, struct bytes bytes, shm_ref subject)
{
    (void)subject;
    const struct run_entry *entry = (const void *)bytes.data;
    saver_put(saver, &run_kept,
              &(struct run_kept){kind_name(saver, entry->kind), runs_unpack(entry)});
}

static void save_todos(struct saver *saver, shm_ref ref, shm_ref subject)
{
    const struct root *root = saver_peek(saver, ref);
    saver_put(saver, &todos_begun, &(struct packed_lists_begun){root->todos.index.count});
    saver_packed_lists(saver, &root->todos, save_todo, subject);
}

static void save_runs(struct saver *saver, shm_ref ref, shm_ref subject)
{
    const struct root *root = saver_peek(saver, ref);
    saver_put(saver, &runs_begun, &(struct runs_begun){root->runs.index.count, root->last_run});
    saver_packed_lists(saver, &root->runs, save_run, subject);
}

static void save(struct saver *saver, shm_ref ref, shm_ref subject)
{
    const struct root *root = saver_peek(saver, ref);
    saver_put(saver, &kind_paused, &(struct kind_paused){EVERY_KIND, root->all_kinds_paused});
    saver_tree(saver, &root->kinds_by_name, save_kind, subject);
    saver_then(saver, save_todos, ref, subject);
    saver_then(saver, save_runs, ref, subject);
}

static const struct fact_type *const records[] = {
    &kind_defined, &kind_paused, &kind_dropped, &kind_counted, &policy_kept,
    &todos_begun,  &todo_kept,   &runs_begun,   &run_kept,     &kind_adopted,
};

const struct saved_form todo_saved_form = {
    .save = save, .records = records, .record_count = COUNT_OF(records)};
