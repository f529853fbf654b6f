#include "engine/domains/source/model/source.h"

#include "engine/domains/source/model/letter.h"
#include "shm/containers/lazy_free.h"

static shm_ref find(struct state *state, struct bytes name)
{
    return index_find(&state->heap.latest, &state->root->sources, name);
}

const struct source *source_named(struct state *state, struct bytes name)
{
    shm_ref ref = find(state, name);
    return ref ? heap_peek(&state->heap, ref) : NULL;
}

struct source *source_edit(struct state *state, struct bytes name)
{
    shm_ref ref = find(state, name);
    return ref ? heap_edit(&state->heap, ref) : NULL;
}

struct partition partition_fetch(struct view *view, const struct source *source, struct bytes name)
{
    shm_ref ref = source ? index_find(view, &source->partitions, name) : 0;
    struct partition copy = {0};
    return ref ? *(const struct partition *)view_fetch(view, ref, sizeof copy, &copy) : copy;
}

static hotshelf_status create(struct call *call, struct bytes name)
{
    if (call->root->sources.count >= SOURCES_MAX)
        return REFUSE(call, HOTSHELF_TOO_LARGE,
                      "there are %d sources, which is the limit; see SOURCE.DROP", SOURCES_MAX);
    return writer_emit(call, HEAP_GROW, &source_created, &(struct source_created){name});
}

hotshelf_status partition_ensure(struct call *call, struct bytes source, struct bytes partition)
{
    const struct source *found = source_named(&call->writer->state, source);
    if (found && index_find(call->view, &found->partitions, partition))
        return HOTSHELF_OK;
    if (found && found->partitions.count >= SOURCE_PARTITIONS_MAX)
        return REFUSE(call, HOTSHELF_TOO_LARGE, "source %s has %d partitions, which is the limit",
                      QUOTE(source), SOURCE_PARTITIONS_MAX);
    hotshelf_status status = found ? HOTSHELF_OK : create(call, source);
    return status ? status
                  : writer_emit(call, HEAP_GROW, &offset_moved,
                                &(struct offset_moved){source, partition});
}

static bool apply_created(struct state *state, const void *data)
{
    const struct source_created *fact = data;
    if (find(state, fact->source))
        return false;
    struct source *source =
        index_upsert(&state->heap, &state_edit_root(state)->sources, fact->source, &(bool){0});
    source->partitions.name_offset = sizeof(struct partition);
    source->letters.ties = TREE_TIES_BY_ITEM;
    source->last_letter = fact->last_letter;
    return true;
}

static const struct fact_field created_fields[] = {
    FACT_NAME(struct source_created, source),
    FACT_NUMBER(struct source_created, last_letter, 0, LETTER_ID_MAX),
};

const struct fact_type source_created = {0x77, FIELDS(created_fields), apply_created};

static bool apply_moved(struct state *state, const void *data)
{
    const struct offset_moved *fact = data;
    struct source *source = source_edit(state, fact->source);
    if (!source)
        return false;
    struct partition *partition =
        index_upsert(&state->heap, &source->partitions, fact->partition, &(bool){0});
    partition->offset = fact->offset;
    partition->steps.ties = TREE_TIES_BY_ITEM;
    return true;
}

static const struct fact_field moved_fields[] = {
    FACT_NAME(struct offset_moved, source),
    FACT_NAME(struct offset_moved, partition),
    FACT_NUMBER(struct offset_moved, offset, 0, OFFSET_MAX),
};

const struct fact_type offset_moved = {0x78, FIELDS(moved_fields), apply_moved};

static void free_partition(struct heap *heap, shm_ref ref)
{
    lazy_free_tree(heap, &((const struct partition *)heap_peek(heap, ref))->steps, heap_free);
    heap_free(heap, ref);
}

static bool apply_dropped(struct state *state, const void *data)
{
    const struct source_dropped *fact = data;
    struct heap *heap = &state->heap;
    shm_ref ref = find(state, fact->source);
    if (!ref)
        return false;
    const struct source *source = heap_peek(heap, ref);
    lazy_free_index(heap, &source->partitions, free_partition);
    lazy_free_tree(heap, &source->letters, letter_free);
    index_remove(heap, &state_edit_root(state)->sources, fact->source, ref);
    heap_free(heap, ref);
    return true;
}

static const struct fact_field dropped_fields[] = {FACT_NAME(struct source_dropped, source)};

const struct fact_type source_dropped = {0x7d, FIELDS(dropped_fields), apply_dropped};
