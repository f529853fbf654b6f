#include "engine/domains/source/model/letter.h"

#include "engine/values/hash_slot.h"
#include "shm/containers/lazy_free.h"

shm_ref letter_find(struct view *view, const struct source *source, int64_t id)
{
    struct tree_entry entry;
    bool is_found = tree_range(view, &source->letters, letter_rank(view, source, id), 1, &entry);
    return is_found && entry.score == id ? entry.item : 0;
}

void letter_free(struct heap *heap, shm_ref ref)
{
    const struct letter *letter = heap_peek(heap, ref);
    lazy_free_tree(heap, &letter->pieces, heap_free);
    heap_free(heap, letter->partition);
    heap_free(heap, letter->reason);
    if (letter->key)
        heap_free(heap, letter->key);
    if (letter->part)
        heap_free(heap, letter->part);
    heap_free(heap, ref);
}

static bool apply_added(struct state *state, const void *data)
{
    const struct letter_added *fact = data;
    struct heap *heap = &state->heap;
    struct source *source = source_edit(state, fact->source);
    if (!source || !fact->reason.data || letter_find(&heap->latest, source, fact->id))
        return false;
    shm_ref ref;
    struct letter *letter = text_alloc(heap, sizeof *letter, fact->source, &ref);
    *letter = (struct letter){.pieces.ties = TREE_TIES_BY_ITEM,
                              .id = fact->id,
                              .offset = fact->offset,
                              .rejected_ms = fact->rejected_ms,
                              .time_ms = fact->time_ms,
                              .has_value = (uint32_t)fact->has_value};
    text_replace(heap, &letter->partition, fact->partition);
    text_replace(heap, &letter->reason, fact->reason);
    text_replace(heap, &letter->key, fact->key);
    tree_insert(heap, &source->letters, &(struct tree_key){fact->id, ref}, ref);
    source->last_letter = MAX(source->last_letter, fact->id);
    return true;
}

static const struct fact_field added_fields[] = {
    FACT_NAME(struct letter_added, source),
    FACT_NUMBER(struct letter_added, id, 1, LETTER_ID_MAX),
    FACT_NAME(struct letter_added, partition),
    FACT_NUMBER(struct letter_added, offset, 0, OFFSET_MAX),
    FACT_TEXT(struct letter_added, reason),
    FACT_NUMBER(struct letter_added, rejected_ms, 0, TIME_MAX_MS),
    FACT_TEXT(struct letter_added, key),
    FACT_OPTIONAL(struct letter_added, time_ms, 0, TIME_MAX_MS),
    FACT_NUMBER(struct letter_added, has_value, 0, 1),
};

const struct fact_type letter_added = {0x79, FIELDS(added_fields), apply_added};

static bool apply_extended(struct state *state, const void *data)
{
    const struct letter_extended *fact = data;
    struct heap *heap = &state->heap;
    struct source *source = source_edit(state, fact->source);
    shm_ref ref = source ? letter_find(&heap->latest, source, fact->id) : 0;
    if (!ref || fact->piece.size == 0)
        return false;
    struct letter *letter = heap_edit(heap, ref);
    shm_ref piece;
    text_alloc(heap, 0, fact->piece, &piece);
    tree_insert(heap, &letter->pieces, &(struct tree_key){letter->size, piece}, piece);
    letter->size += (uint32_t)fact->piece.size;
    source->letter_bytes += fact->piece.size;
    return true;
}

static const struct fact_field extended_fields[] = {
    FACT_NAME(struct letter_extended, source),
    FACT_NUMBER(struct letter_extended, id, 1, LETTER_ID_MAX),
    FACT_TEXT(struct letter_extended, piece),
};

const struct fact_type letter_extended = {
    .code = 0x7a,
    FIELDS(extended_fields),
    .apply = apply_extended,
};

static bool apply_narrowed(struct state *state, const void *data)
{
    const struct letter_narrowed *fact = data;
    struct heap *heap = &state->heap;
    const struct source *source = source_named(state, fact->source);
    shm_ref ref = source ? letter_find(&heap->latest, source, fact->id) : 0;
    if (!ref || ((const struct letter *)heap_peek(heap, ref))->part)
        return false;
    struct letter *letter = heap_edit(heap, ref);
    *(struct letter_part *)heap_alloc(heap, sizeof fact->part, &letter->part) = fact->part;
    return true;
}

static const struct fact_field narrowed_fields[] = {
    FACT_NAME(struct letter_narrowed, source),
    FACT_NUMBER(struct letter_narrowed, id, 1, LETTER_ID_MAX),
    FACT_NUMBER(struct letter_narrowed, part.first, 0, CATALOG_SLOT),
    FACT_NUMBER(struct letter_narrowed, part.last, 0, CATALOG_SLOT),
    FACT_NUMBER(struct letter_narrowed, part.mark, 0, UINT32_MAX),
};

const struct fact_type letter_narrowed = {0x4f, FIELDS(narrowed_fields), apply_narrowed};

static bool apply_removed(struct state *state, const void *data)
{
    const struct letter_removed *fact = data;
    struct heap *heap = &state->heap;
    struct source *source = source_edit(state, fact->source);
    shm_ref ref = source ? letter_find(&heap->latest, source, fact->id) : 0;
    if (!ref)
        return false;
    source->letter_bytes -= ((const struct letter *)heap_peek(heap, ref))->size;
    tree_remove(heap, &source->letters, &(struct tree_key){fact->id, ref}, ref);
    letter_free(heap, ref);
    return true;
}

static const struct fact_field removed_fields[] = {
    FACT_NAME(struct letter_removed, source),
    FACT_NUMBER(struct letter_removed, id, 1, LETTER_ID_MAX),
};

const struct fact_type letter_removed = {0x7b, FIELDS(removed_fields), apply_removed};
