#include "engine/checkpoint/loader.h"

#include "engine/core/fact_codec.h"
#include "engine/core/shard.h"
#include "shm/containers/lazy_free.h"

#include <errno.h>

#define LOOKAHEAD 48 /* records that are decoded, and prefetched for, before any is loaded */

void record_table_init(struct record_table *table)
{
    *table = (struct record_table){0};
    table->types[packed_list_begun.code] = &packed_list_begun;
    for (size_t i = 0; i < DOMAINS; i++) {
        const struct saved_form *form = state_domains[i]->saved;
        for (size_t j = 0; j < form->record_count; j++) {
            uint8_t code = form->records[j]->code;
            INVARIANT(!table->types[code]);
            table->types[code] = form->records[j];
            table->domains[code] = (uint8_t)(i + 1);
        }
    }
}

void loader_init(struct loader *loader, struct state *state)
{
    *loader = (struct loader){.state = state, .names_left = UINT64_MAX};
    record_table_init(&loader->table);
}

struct decoded {
    const struct fact_type *type;
    size_t size;
    alignas(8) char record[FACT_STRUCT_MAX];
};

static int decode(struct loader *loader, struct bytes *records, struct decoded *decoded)
{
    const struct fact_type *type = decoded->type = loader->table.types[(uint8_t)records->data[0]];
    size_t before = records->size;
    int error = type ? fact_decode(type, records, decoded->record) : -ENOTSUP;
    decoded->size = before - records->size;
    return error;
}

/* A fact may free anything, so nothing is remembered across one. */
static bool apply_fact(struct loader *loader, const struct decoded *decoded)
{
    loader->index = NULL;
    loader->lists = NULL;
    return loader->owed == 0 && decoded->type->apply(loader->state, decoded->record);
}

static int load(struct loader *loader, const struct decoded *decoded)
{
    const struct fact_type *type = decoded->type;
    size_t domain = type == &packed_list_begun ? loader->domain : loader->table.domains[type->code];
    if (domain != loader->domain && (domain < loader->domain || loader->owed > 0))
        return -EBADMSG;
    if (domain != loader->domain)
        loader->whole_size = loader->loaded_size;
    loader->domain = domain;
    struct heap *heap = &loader->state->heap;
    int error = heap_reserve(heap, HEAP_REPLAY);
    if (error)
        return error;
    if (!(type->load ? type->load(loader, decoded->record) : apply_fact(loader, decoded)))
        return loader->error ? loader->error : -EBADMSG;
    loader->previous = type;
    loader->loaded_size += decoded->size;
    return lazy_free_pending(heap) ? lazy_free_some(heap, UINT64_MAX) : 0;
}

/* Brings the buckets that these records' names will go into to the cache. */
static void look_ahead(struct loader *loader, const struct decoded *ahead, size_t count)
{
    struct name_lookup lookups[LOOKAHEAD];
    struct name_lookup *asked[LOOKAHEAD];
    size_t names = 0;
    for (const struct decoded *each = ahead; each < ahead + count && loader->index; each++) {
        if (!each->type->is_indexed)
            continue;
        lookups[names].index = *loader->index;
        lookups[names].name = *(const struct bytes *)(each->record + each->type->fields[0].offset);
        asked[names] = &lookups[names];
        names++;
    }
    index_find_many(&loader->state->heap.latest, asked, names);
}

int loader_load(struct loader *loader, struct bytes records)
{
    int error = 0;
    while (records.size > 0 && !error) {
        struct decoded ahead[LOOKAHEAD];
        size_t count = 0;
        while (count < LOOKAHEAD && records.size > 0 && !error)
            error = decode(loader, &records, &ahead[count++]);
        if (!error)
            look_ahead(loader, ahead, count);
        for (size_t i = 0; i < count && !error; i++)
            error = load(loader, &ahead[i]);
    }
    return error;
}

int loader_finish(const struct loader *loader)
{
    return loader->owed > 0 ? -EBADMSG : 0;
}

bool loader_begin_run(struct loader *loader, const struct fact_type *type, int64_t count)
{
    if (loader->owed > 0)
        return false;
    loader->run = type;
    loader->owed = count;
    return true;
}

bool loader_take(struct loader *loader, const struct fact_type *run)
{
    return loader->run == run && loader->owed > 0 && loader->owed-- > 0;
}

bool loader_size_index(struct loader *loader, struct index *index, int64_t count)
{
    if (index->buckets.length > 0 || (uint64_t)count > loader->names_left)
        return false;
    loader->names_left -= (uint64_t)count;
    struct heap *heap = &loader->state->heap;
    while (!loader->error && index_widen(heap, index, (uint32_t)count))
        loader->error = heap_reserve(heap, HEAP_REPLAY);
    loader->index = index;
    return !loader->error;
}

bool loader_begin_packed_lists(struct loader *loader, const struct fact_type *type,
                               struct packed_lists *lists, int64_t count, size_t least_entry_size)
{
    loader->lists = lists;
    loader->packed_lists_type = type;
    loader->least_entry_size = least_entry_size;
    return loader->owed == 0 && loader_size_index(loader, &lists->index, count);
}

const struct fact_field packed_lists_begun_fields[1] = {
    FACT_NUMBER(struct packed_lists_begun, count, 0, INT32_MAX),
};

static bool load_packed_list(struct loader *loader, const void *data)
{
    const struct packed_list_begun *record = data;
    struct heap *heap = &loader->state->heap;
    if (!loader->lists || index_find(&heap->latest, &loader->lists->index, record->name) ||
        !loader_begin_run(loader, loader->packed_lists_type, record->entries))
        return false;
    loader->list =
        packed_list_begin(heap, record->name, (size_t)record->entries * loader->least_entry_size);
    loader->deadline = record->deadline;
    return true;
}

static const struct fact_field packed_list_fields[] = {
    FACT_NAME(struct packed_list_begun, name),
    FACT_OPTIONAL(struct packed_list_begun, deadline, DEADLINE_PARKED, INT64_MAX - 1),
    FACT_NUMBER(struct packed_list_begun, entries, 1, UINT32_MAX),
};

FACT_CODEC(packed_list_fields);

const struct fact_type packed_list_begun = {0x80, FIELDS_WITH_CODEC(packed_list_fields),
                                            .load = load_packed_list, .is_indexed = true};

void *loader_add_entry(struct loader *loader, const struct fact_type *type, size_t size)
{
    if (!loader_take(loader, type))
        return NULL;
    struct heap *heap = &loader->state->heap;
    void *entry = packed_list_extend(heap, &loader->list, size);
    if (loader->owed == 0)
        packed_list_file(heap, loader->lists, loader->list, loader->deadline);
    return entry;
}
