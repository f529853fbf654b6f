#include "engine/checkpoint/loader.h"

#include "shm/containers/lazy_free.h"

#include <errno.h>

#define WINDOW 48 /* records that are decoded, and prefetched for, before any is loaded */

void loader_init(struct loader *loader, struct state *state)
{
    *loader = (struct loader){.state = state, .names_left = UINT64_MAX};
    loader->types[shelf_begun.code] = &shelf_begun;
    for (size_t i = 0; i < DOMAINS; i++) {
        const struct saved_form *form = state_domains[i]->saved;
        for (size_t j = 0; j < form->record_count; j++)
            loader->types[form->records[j]->code] = form->records[j];
    }
}

struct decoded {
    const struct fact_type *type;
    size_t size;
    struct index_probe probe;
    alignas(8) char record[FACT_STRUCT_MAX];
};

static int decode(struct loader *loader, struct bytes *records, struct decoded *decoded)
{
    const struct fact_type *type = decoded->type = loader->types[(uint8_t)records->data[0]];
    size_t before = records->size;
    int error = type ? fact_decode(type, records, decoded->record) : -ENOTSUP;
    decoded->size = before - records->size;
    decoded->probe.index = NULL;
    if (!error && type->is_indexed && loader->index)
        index_probe_start(&decoded->probe, &loader->state->heap.latest, loader->index,
                          *(const struct bytes *)(decoded->record + type->fields[0].offset));
    return error;
}

/* A fact may free anything, so nothing is remembered across one. */
static bool apply_fact(struct loader *loader, const struct decoded *decoded)
{
    loader->index = NULL;
    loader->shelves = NULL;
    return loader->owed == 0 && decoded->type->apply(loader->state, decoded->record);
}

static int load(struct loader *loader, const struct decoded *decoded)
{
    const struct fact_type *type = decoded->type;
    size_t domain = type == &shelf_begun ? loader->domain : type->code >> 4 & 7;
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
    return scrap_pending(heap) ? scrap_clear(heap, UINT64_MAX) : 0;
}

int loader_load(struct loader *loader, struct bytes records)
{
    int error = 0;
    while (records.size > 0 && !error) {
        struct decoded window[WINDOW];
        size_t count = 0;
        while (count < WINDOW && records.size > 0 && !error)
            error = decode(loader, &records, &window[count++]);
        for (bool more = !error; more;) {
            warmer_await(&loader->state->heap.warmer);
            more = false;
            for (size_t i = 0; i < count; i++)
                more |= index_probe_step(&window[i].probe, &loader->state->heap.latest);
        }
        for (size_t i = 0; i < count && !error; i++)
            error = load(loader, &window[i]);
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

bool loader_begin_shelves(struct loader *loader, const struct fact_type *type,
                          struct shelves *shelves, int64_t count, size_t least_entry_size)
{
    loader->shelves = shelves;
    loader->shelves_type = type;
    loader->least_entry_size = least_entry_size;
    return loader->owed == 0 && loader_size_index(loader, &shelves->index, count);
}

const struct fact_field shelves_begun_fields[1] = {
    FACT_NUMBER(struct shelves_begun, count, 0, INT32_MAX),
};

static bool load_shelf(struct loader *loader, const void *data)
{
    const struct shelf_begun *record = data;
    struct heap *heap = &loader->state->heap;
    if (!loader->shelves || index_find(&heap->latest, &loader->shelves->index, record->name) ||
        !loader_begin_run(loader, loader->shelves_type, record->entries))
        return false;
    loader->shelf =
        shelf_begin(heap, record->name, (size_t)record->entries * loader->least_entry_size);
    loader->alarm = record->alarm;
    return true;
}

static const struct fact_field shelf_fields[] = {
    FACT_NAME(struct shelf_begun, name),
    FACT_OPTIONAL(struct shelf_begun, alarm, 0, INT64_MAX - 1),
    FACT_NUMBER(struct shelf_begun, entries, 1, UINT32_MAX),
};

const struct fact_type shelf_begun = {0x80, FIELDS(shelf_fields), .load = load_shelf,
                                      .is_indexed = true};

void *loader_add_entry(struct loader *loader, const struct fact_type *type, size_t size)
{
    if (!loader_take(loader, type))
        return NULL;
    struct heap *heap = &loader->state->heap;
    void *entry = shelf_extend(heap, &loader->shelf, size);
    if (loader->owed == 0)
        shelf_file(heap, loader->shelves, loader->shelf, loader->alarm);
    return entry;
}
