#include "engine/domains/shard/mirror_handover.h"

#include "engine/checkpoint/loader.h"
#include "engine/core/writer.h"
#include "engine/domains/events/model/changes.h"
#include "engine/domains/events/model/consumers.h"

static bool apply_slots(struct state *state, const void *fact)
{
    if (!shard_put_slots(state, fact))
        return false;
    if (shard_of(state)->move.stage == MOVE_CONFIRMED)
        changes_note_arrival(state, &shard_of(state)->move);
    changes_note_slots(state);
    return true;
}

static bool load_slots(struct loader *loader, const void *fact)
{
    return loader->owed == 0 && shard_put_slots(loader->state, fact);
}

static const struct fact_field slots_fields[] = {
    FACT_NUMBER(struct slots_changed, first, 0, HASH_SLOTS - 1),
    FACT_NUMBER(struct slots_changed, last, 0, HASH_SLOTS - 1),
    FACT_NUMBER(struct slots_changed, are_served, 0, 1),
};

const struct fact_type slots_changed = {0x14, FIELDS(slots_fields), apply_slots,
                                        .load = load_slots};

static void put_mirrors_of(struct view *view, const struct topics *topics, struct bytes tenant,
                           struct message *out)
{
    struct packed_list_cursor cursor;
    packed_list_open_at(&cursor, view, consumers_of(view, topics, TOPIC_CHANGE, tenant));
    for (const struct consumer *mirror; (mirror = packed_list_next(&cursor));)
        if (mirror->state != CONSUMER_FORGOTTEN)
            message_put(out, &mirror_begun, &(struct mirror_begun){consumer_name(mirror), tenant});
}

void mirrors_put_inherited(struct call *call, struct message *out)
{
    const struct topics *topics = changes_topics(&call->writer->state);
    put_mirrors_of(call->view, topics, NO_TENANT, out);
    struct packed_list_cursor tenants;
    packed_list_open_at(&tenants, call->view,
                        consumers_tenant_list(call->view, topics, TOPIC_CHANGE));
    for (const struct consumer *tenant; (tenant = packed_list_next(&tenants));)
        put_mirrors_of(call->view, topics, consumer_name(tenant), out);
}

hotshelf_status mirrors_inherit(struct call *call, struct bytes *records)
{
    hotshelf_status status = HOTSHELF_OK;
    struct mirror_begun fact;
    for (struct bytes rest = *records; !status && message_take(&rest, &mirror_begun, &fact);
         *records = rest) {
        if (!fact.tenant.data)
            return REFUSE(call, HOTSHELF_INVALID, "the verdict is damaged");
        const struct topics *topics = changes_topics(&call->writer->state);
        if (consumers_match(call->view, topics, TOPIC_CHANGE, fact.tenant, fact.name).position ==
            UNSET)
            status = writer_emit(call, HEAP_DELETE, &mirror_begun, &fact);
    }
    return status;
}

static const struct consumer *first_of(struct view *view, shm_ref list)
{
    struct packed_list_cursor cursor;
    packed_list_open_at(&cursor, view, list);
    return packed_list_next(&cursor);
}

hotshelf_status mirrors_forget_all(struct call *call)
{
    struct view *view = call->view;
    hotshelf_status status = HOTSHELF_OK;
    while (!status) {
        const struct topics *topics = changes_topics(&call->writer->state);
        const struct consumer *tenant =
            first_of(view, consumers_tenant_list(view, topics, TOPIC_CHANGE));
        struct name_copy names[2];
        text_store(&names[0], 0, tenant ? consumer_name(tenant) : NO_TENANT);
        const struct consumer *mirror =
            first_of(view, consumers_of(view, topics, TOPIC_CHANGE, text_at(&names[0], 0)));
        if (!mirror)
            return HOTSHELF_OK;
        text_store(&names[1], 0, consumer_name(mirror));
        status = writer_emit(call, HEAP_DELETE, &consumer_moved,
                             &(struct consumer_moved){.consumer = text_at(&names[1], 0),
                                                      .topic = TOPIC_CHANGE,
                                                      .acknowledged = UNSET,
                                                      .tenant = text_at(&names[0], 0)});
    }
    return status;
}
