#include "engine/domains/shard/key_scan.h"

#define RECORD_PREFETCH 64

struct bucket {
    struct view *view;
    GArray *records;
};

static void add_record(shm_ref record, void *context)
{
    struct bucket *bucket = context;
    view_prefetch(bucket->view, record, RECORD_PREFETCH);
    g_array_append_val(bucket->records, record);
}

static bool is_in_any(struct view *view, const struct index *const *indexes, size_t count,
                      struct bytes key)
{
    for (size_t i = 0; i < count; i++)
        if (index_find(view, indexes[i], key))
            return true;
    return false;
}

hotshelf_status key_scan_step(struct call *call, struct key_scan *scan, struct slot_range slots,
                              key_visitor *visit, void *context)
{
    const struct sharded_form *form = sharded_form_of(scan->domain + 1);
    const struct index *indexes[KEY_INDEXES_MAX];
    if (!form || scan->index >= form->key_indexes(&call->writer->state, indexes)) {
        *scan = (struct key_scan){scan->domain + 1};
        return HOTSHELF_OK;
    }
    const struct index *index = indexes[scan->index];
    g_autoptr(GArray) records = g_array_sized_new(false, false, sizeof(shm_ref), 32);
    uint32_t next = index_scan(call->view, index, scan->cursor, add_record,
                               &(struct bucket){call->view, records});
    hotshelf_status status = HOTSHELF_OK;
    for (size_t i = 0; i < records->len && !status; i++) {
        struct bytes key =
            text_at(view_peek(call->view, g_array_index(records, shm_ref, i)), index->name_offset);
        if (!(form->is_of_all_slots || slot_range_has(slots, hash_slot_of(key))) ||
            is_in_any(call->view, indexes, scan->index, key))
            continue;
        struct name_copy copy;
        text_store(&copy, 0, key);
        status = visit(call, scan->domain + 1, text_at(&copy, 0), context);
    }
    if (!status)
        *scan = (struct key_scan){scan->domain, scan->index + (next == 0), next};
    return status;
}
