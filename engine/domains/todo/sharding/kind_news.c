#include "engine/domains/todo/sharding/kind_news.h"

#include "engine/domains/todo/model/kind.h"
#include "engine/domains/todo/tasks/kind_drop.h"
#include "engine/sharding/shard_facts.h"

#define PAUSES (KIND_PAUSED | KIND_GATE_PAUSED)

/* Of EVERY_KIND, only `paused` counts. */
struct kind_stated {
    struct kind_defined definition;
    int64_t born, paused;
};

static const struct fact_field stated_fields[] = {
    KIND_DEFINED_FIELDS,
    FACT_NUMBER(struct kind_stated, born, 0, CATALOG_VERSION_MAX),
    FACT_NUMBER(struct kind_stated, paused, 0, PAUSES),
};

const struct fact_type kind_stated = {0xa0, FIELDS(stated_fields)};

static const struct fact_field gone_fields[] = {FACT_NAME(struct kind_forgotten, kind)};

const struct fact_type kind_gone = {0xa1, FIELDS(gone_fields)};

/* Its struct is a kind_adopted, with the bits that the catalog lacks. */
static const struct fact_field pause_fields[] = {
    FACT_NAME(struct kind_adopted, kind),
    FACT_NUMBER(struct kind_adopted, born, BORN_ORPHANED, CATALOG_VERSION_MAX),
    FACT_NUMBER(struct kind_adopted, catalog_paused, 1, PAUSES),
};

const struct fact_type kind_pause_reported = {0xa2, FIELDS(pause_fields)};

/* A kind that is not dropped, or the switch for all. */
struct found_kind {
    bool is_there;
    shm_ref ref; /* also of one that is being dropped */
    int64_t born, paused, catalog_paused;
};

static struct found_kind find(struct state *state, struct bytes name)
{
    struct view *view = &state->heap.latest;
    if (bytes_equal(name, EVERY_KIND))
        return (struct found_kind){true, 0, 0, state->root->all_kinds_paused,
                                   shard_of(state)->catalog_kinds_paused};
    shm_ref ref = index_find(view, &state->root->kinds, name);
    if (!ref || kind_is_dropped(view, state->root, ref))
        return (struct found_kind){false, ref};
    const struct kind_counts *counts = kind_peek_counts(&state->heap, ref);
    return (struct found_kind){true, ref, counts->born,
                               ((const struct kind *)view_peek(view, ref))->paused,
                               counts->catalog_paused};
}

static struct bytes name_at(struct state *state, uint32_t rank)
{
    struct tree_entry entry = {0};
    tree_range(&state->heap.latest, &state->root->kinds_by_name, rank, 1, &entry);
    return text_at(heap_peek(&state->heap, entry.item), sizeof(struct kind));
}

void kinds_list(struct state *state, struct change_log *log)
{
    change_log_add(log, (struct change){DOMAIN_TODO, .name = EVERY_KIND});
    for (uint32_t rank = 0; rank < state->root->kinds_by_name.count; rank++)
        change_log_add(log, (struct change){DOMAIN_TODO, .name = name_at(state, rank)});
}

hotshelf_status kind_put_news(struct call *call, const struct change *change, struct news *news)
{
    struct state *state = &call->writer->state;
    if (news->shard == shard_of(state)->number)
        return HOTSHELF_OK;
    struct found_kind found = find(state, change->name);
    struct kind_stated record = {found.ref ? kind_describe(call->view, found.ref)
                                           : (struct kind_defined){change->name, .ttl_ms = UNSET},
                                 found.born, found.paused};
    if (found.is_there)
        message_put(&news->message, &kind_stated, &record);
    else
        message_put(&news->message, &kind_gone, &(struct kind_forgotten){change->name});
    return HOTSHELF_OK;
}

static hotshelf_status drop(struct call *call, struct bytes name, shm_ref ref)
{
    hotshelf_status status =
        writer_emit(call, HEAP_DELETE, &kind_dropped, &(struct kind_dropped){name, call->now_ms});
    if (!status)
        (void)kind_drop_finish(call, ref); /* the task does what this leaves */
    return status;
}

/* A pause that this shard has made by itself stays until the catalog has had it too. */
static hotshelf_status adopt_pause(struct call *call, const struct kind_stated *record,
                                   struct found_kind found)
{
    struct state *state = &call->writer->state;
    struct bytes name = record->definition.kind;
    int64_t paused = record->paused | (found.paused & ~found.catalog_paused);
    hotshelf_status status = writer_step(call, HEAP_DELETE);
    if (status)
        return status;
    writer_add(call, &kind_paused, &(struct kind_paused){name, paused});
    if (!bytes_equal(name, EVERY_KIND)) {
        writer_add(call, &kind_adopted, &(struct kind_adopted){name, record->born, record->paused});
        return HOTSHELF_OK;
    }
    struct shard_state next = *shard_of(state);
    next.catalog_kinds_paused = record->paused;
    writer_add(call, &shard_changed, &next);
    return HOTSHELF_OK;
}

hotshelf_status kind_take_stated(struct call *call, const void *data)
{
    const struct kind_stated *record = data;
    struct state *state = &call->writer->state;
    struct bytes name = record->definition.kind;
    sharding_note_listed(state, DOMAIN_TODO, name);
    struct found_kind found = find(state, name);
    if (found.is_there && !found.ref)
        return adopt_pause(call, record, found);
    hotshelf_status status = HOTSHELF_OK;
    if (found.is_there && sharding_is_replaced(state, found.born, record->born)) {
        if ((status = drop(call, name, found.ref)))
            return status;
        found = find(state, name);
    }
    if (!found.is_there && (found.ref || state->root->kinds.count >= KINDS_MAX))
        return REFUSE(call, HOTSHELF_TRYAGAIN, "kind %s is still being dropped", QUOTE(name));
    /* A new kind must get its `born` too, which needs less room. */
    status = writer_emit(call, found.is_there ? HEAP_UPKEEP : HEAP_AMEND, &kind_defined,
                         &record->definition);
    if (status && !found.is_there)
        return status;
    hotshelf_status pause_status = adopt_pause(call, record, found);
    return status ? status : pause_status;
}

static hotshelf_status take_absence(struct call *call, struct bytes name)
{
    struct state *state = &call->writer->state;
    struct found_kind found = find(state, name);
    if (!found.is_there || !found.ref || found.born == BORN_ORPHANED)
        return HOTSHELF_OK;
    if (!sharding_of(state)->is_after_loss)
        return drop(call, name, found.ref);
    return writer_emit(call, HEAP_FREE, &kind_adopted,
                       &(struct kind_adopted){name, BORN_ORPHANED, found.paused});
}

hotshelf_status kind_take_gone(struct call *call, const void *data)
{
    return take_absence(call, ((const struct kind_forgotten *)data)->kind);
}

hotshelf_status kinds_drop_unlisted(struct call *call)
{
    struct state *state = &call->writer->state;
    hotshelf_status status = HOTSHELF_OK;
    for (uint32_t rank = state->root->kinds_by_name.count; rank-- > 0 && !status;) {
        struct name_copy copy;
        text_store(&copy, 0, name_at(state, rank));
        if (!sharding_was_listed(state, DOMAIN_TODO, text_at(&copy, 0)))
            status = take_absence(call, text_at(&copy, 0));
    }
    return status;
}

void kind_put_report(struct call *call, const struct change *change, struct message *report)
{
    struct state *state = &call->writer->state;
    struct found_kind found = find(state, change->name);
    int64_t own = found.paused & ~found.catalog_paused;
    if (own && shard_copies_catalog(state))
        message_put(report, &kind_pause_reported,
                    &(struct kind_adopted){change->name, found.born, own});
}

hotshelf_status kind_take_pause(struct call *call, const void *data)
{
    const struct kind_adopted *record = data;
    struct state *state = &call->writer->state;
    struct found_kind found = find(state, record->kind);
    if (!found.is_there || found.born != record->born || !(record->catalog_paused & ~found.paused))
        return HOTSHELF_OK;
    sharding_of(state)->late_pauses++;
    return writer_emit(call, HEAP_DELETE, &kind_paused,
                       &(struct kind_paused){record->kind, found.paused | record->catalog_paused});
}
