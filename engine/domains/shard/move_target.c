#include "engine/domains/shard/move_target.h"

#include "engine/domains/shard/arrivals.h"
#include "engine/domains/shard/key_scan.h"
#include "engine/domains/shard/mirror_handover.h"
#include "engine/values/uint48.h"

#include <inttypes.h>

#define SOURCE_SILENT_MAX_MS 15000
#define BUCKET_WORK 128

#define ID_FIELD(type) FACT_NUMBER(type, id, 1, INT64_MAX / 2)

static const struct fact_field page_fields[] = {
    ID_FIELD(struct page_head),
    FACT_NUMBER(struct page_head, first, 0, HASH_SLOTS - 1),
    FACT_NUMBER(struct page_head, last, 0, HASH_SLOTS - 1),
    FACT_NUMBER(struct page_head, number, 0, INT64_MAX / 2),
    FACT_NUMBER(struct page_head, is_last, 0, 1),
    FACT_NUMBER(struct page_head, catalog_newest, 1, CATALOG_VERSION_MAX),
};

const struct fact_type page_head = {0xf5, FIELDS(page_fields)};

static const struct fact_field verdict_fields[] = {
    ID_FIELD(struct verdict),
    FACT_NUMBER(struct verdict, has_moved, 0, 1),
    FACT_NUMBER(struct verdict, map_version, 0, INT64_MAX - 1),
    FACT_NUMBER(struct verdict, ids.last_grant, 0, UINT48_MAX),
    FACT_NUMBER(struct verdict, ids.last_run, 0, UINT48_MAX),
    FACT_NUMBER(struct verdict, events[0], 0, INT64_MAX - 1),
    FACT_NUMBER(struct verdict, events[1], 0, INT64_MAX - 1),
    FACT_NUMBER(struct verdict, events[2], 0, INT64_MAX - 1),
};

const struct fact_type move_verdict = {0xf6, FIELDS(verdict_fields)};

static const struct fact_field answer_fields[] = {
    ID_FIELD(struct move_answer),
    FACT_OPTIONAL(struct move_answer, pages, 0, INT64_MAX - 1),
};

const struct fact_type move_answer = {0xf7, FIELDS(answer_fields)};

static hotshelf_status answer(struct call *call, int64_t id, int64_t pages)
{
    return envelope_answer(call, &move_answer, &(struct move_answer){id, pages}, NULL);
}

static bool has_parked(struct view *view, const struct packed_lists *lists)
{
    return deadline_index_at(view, &lists->deadlines, 0).time == DEADLINE_PARKED;
}

static hotshelf_status check_new_import(struct call *call, const struct page_head *head)
{
    const struct slot_set *slots = &shard_tables_of(&call->writer->state)->slots;
    if (head->number > 0 || head->first > head->last)
        return REFUSE(call, HOTSHELF_CONFLICT, "the target does not know this move");
    if (slot_set_count(slots, (struct slot_range){(uint16_t)head->first, (uint16_t)head->last}))
        return REFUSE(call, HOTSHELF_CONFLICT, "the target serves some of these slots already");
    if (has_parked(call->view, &call->root->todos) || has_parked(call->view, &call->root->wallets))
        return REFUSE(call, HOTSHELF_TRYAGAIN, "the target is behind with deadlines");
    return HOTSHELF_OK;
}

static hotshelf_status discard(struct call *call)
{
    struct shard_state next = *shard_of(&call->writer->state);
    next.move.stage = MOVE_DISCARDING;
    hotshelf_status status = shard_store(call, &next);
    if (!status)
        writer_add(call, &move_ended, &(struct move_ended){next.move.peer, next.move.id});
    return status;
}

static hotshelf_status take_records(struct call *call, struct slot_range slots,
                                    struct bytes records)
{
    struct message_reader reader;
    message_reader_init(&reader, MESSAGE_PAGE);
    hotshelf_status status = HOTSHELF_OK;
    while (records.size > 0 && !status &&
           !(status = message_read(&reader, &records, call->refusal))) {
        const struct record_handler *handler = reader.handler;
        if (!handler->is_of_all_slots &&
            !slot_range_has(slots, hash_slot_of(record_first_name(handler->type, reader.record))))
            return REFUSE(call, HOTSHELF_INVALID, "a page has a key of other slots");
        status = handler->take ? handler->take(call, reader.record)
                               : writer_emit_foreign(call, HEAP_GROW, handler->type, reader.record);
    }
    return status;
}

static hotshelf_status take_next_page(struct call *call, const struct envelope *envelope,
                                      const struct page_head *head, struct bytes records)
{
    struct shard_state next = *shard_of(&call->writer->state);
    if (next.catalog_version < head->catalog_newest)
        return REFUSE(call, HOTSHELF_TRYAGAIN, "the target is behind the catalog");
    if (head->number == 0)
        next.move = (struct move){head->id, .peer = envelope->from, head->first, head->last};
    next.move.stage = head->is_last ? MOVE_CONFIRMED : MOVE_IMPORTING;
    next.move.pages++;
    struct writer_savepoint savepoint = writer_begin(call->writer);
    savepoint.heap.pacer = call->reply->pacer;
    hotshelf_status status = sharding_catch_up_with(call, envelope->time_ms);
    if (!status && !(status = shard_store(call, &next)))
        status = take_records(call, move_range(&next.move), records);
    writer_end(call->writer, savepoint, !status);
    return status ? status : answer(call, head->id, next.move.pages);
}

hotshelf_status move_take_page(struct call *call, const struct envelope *envelope,
                               const struct page_head *head, struct bytes records)
{
    struct state *state = &call->writer->state;
    const struct move *move = &shard_of(state)->move;
    if (head->id <= shard_tables_of(state)->ended_moves[envelope->from])
        return REFUSE(call, HOTSHELF_CONFLICT, "the target has ended this move");
    bool is_import = move->stage == MOVE_IMPORTING || move->stage == MOVE_CONFIRMED;
    bool is_of_peer = is_import && move->peer == envelope->from;
    hotshelf_status status = HOTSHELF_OK;
    if (is_of_peer && move->stage == MOVE_IMPORTING && head->id > move->id)
        return (status = discard(call)) ? status : answer(call, head->id, 0);
    if (move->stage == MOVE_NONE)
        status = check_new_import(call, head);
    else if (!is_of_peer || head->id != move->id)
        return REFUSE(call, HOTSHELF_TRYAGAIN, "the target is busy with another move");
    else if (head->number < move->pages)
        return answer(call, head->id, move->pages);
    else if (head->number > move->pages || move->stage == MOVE_CONFIRMED)
        return REFUSE(call, HOTSHELF_CONFLICT, "the target has lost a page");
    if (status)
        return status;
    sharding_of(state)->page_taken_ms = call->writer->steady_ms;
    return take_next_page(call, envelope, head, records);
}

static hotshelf_status activate(struct call *call, const struct envelope *envelope,
                                const struct verdict *verdict, struct bytes records)
{
    struct state *state = &call->writer->state;
    hotshelf_status status = mirrors_inherit(call, &records);
    if (status || (status = arrivals_inherit(call, records)) ||
        (status = sharding_catch_up_with(call, envelope->time_ms)) ||
        (status = writer_step(call, HEAP_DELETE)))
        return status;
    struct arrival arrival = arrivals_next(call, envelope->from, verdict->events);
    struct shard_state next = *shard_of(state);
    writer_add(call, &slots_arrived, &arrival);
    writer_add(call, &ids_raised, &verdict->ids);
    writer_add(call, &slots_changed,
               &(struct slots_changed){next.move.first, next.move.last, true});
    writer_add(call, &move_ended, &(struct move_ended){envelope->from, verdict->id});
    next.move = (struct move){0};
    next.map_version = MAX(next.map_version, verdict->map_version);
    writer_add(call, &shard_changed, &next);
    return HOTSHELF_OK;
}

hotshelf_status move_take_verdict(struct call *call, const struct envelope *envelope,
                                  const struct verdict *verdict, struct bytes records)
{
    struct state *state = &call->writer->state;
    const struct move *move = &shard_of(state)->move;
    bool is_current = (move->stage == MOVE_IMPORTING || move->stage == MOVE_CONFIRMED) &&
                      move->peer == envelope->from && move->id == verdict->id;
    hotshelf_status status;
    if (verdict->id <= shard_tables_of(state)->ended_moves[envelope->from])
        status = HOTSHELF_OK;
    else if (!verdict->has_moved)
        status = is_current ? discard(call)
                            : writer_emit(call, HEAP_FREE, &move_ended,
                                          &(struct move_ended){envelope->from, verdict->id});
    else if (is_current && move->stage == MOVE_CONFIRMED)
        status = activate(call, envelope, verdict, records);
    else
        status = REFUSE(call, HOTSHELF_CONFLICT, "the target has lost the data of move %" PRId64,
                        verdict->id);
    return status ? status : answer(call, verdict->id, UNSET);
}

hotshelf_status move_expire_import(struct call *call)
{
    struct state *state = &call->writer->state;
    int64_t *taken_ms = &sharding_of(state)->page_taken_ms;
    if (shard_of(state)->move.stage != MOVE_IMPORTING || *taken_ms == 0)
        *taken_ms = call->writer->steady_ms;
    return call->writer->steady_ms - *taken_ms > SOURCE_SILENT_MAX_MS ? discard(call) : HOTSHELF_OK;
}

static int64_t deletion_due_ms(struct writer *writer)
{
    const struct shard_state *shard = shard_of(&writer->state);
    return shard && (shard->move.stage == MOVE_DELETING || shard->move.stage == MOVE_DISCARDING)
               ? 0
               : UNSET;
}

static hotshelf_status drop_key(struct call *call, size_t domain, struct bytes key, void *context)
{
    (void)context;
    const struct sharded_form *form = sharded_form_of(domain);
    if (!form->is_of_all_slots && shard_serves_key(call->view, call->root, key))
        return HOTSHELF_OK; /* after SHARD.SETTLE, the range has slots that stay */
    return form->drop_key ? form->drop_key(call, key) : HOTSHELF_OK;
}

static hotshelf_status delete_some(struct call *call, struct budget *budget)
{
    struct writer *writer = call->writer;
    struct shard_state next = *shard_of(&writer->state);
    struct deletion *deletion = &sharding_of(&writer->state)->deletion;
    if (deletion->epoch != writer->log.epoch ||
        memcmp(&deletion->move, &next.move, sizeof next.move) != 0)
        *deletion = (struct deletion){next.move, writer->log.epoch};
    uint64_t effort = writer->effort++; /* a bucket with no such key is progress too */
    hotshelf_status status;
    if (key_scan_is_over(&deletion->scan)) {
        next.move = (struct move){0};
        status = shard_store(call, &next);
    } else {
        status = key_scan_step(call, &deletion->scan, move_range(&next.move), drop_key, NULL);
        if (status == HOTSHELF_TRYAGAIN && writer->effort > effort + 1)
            status = HOTSHELF_OK;
    }
    budget->spent += BUCKET_WORK + (writer->effort - effort) * TASK_FACT_WORK;
    return status;
}

const struct task move_deletion_task = {
    .priority = TASK_NORMAL,
    .completes_futures = true,
    .due_ms = deletion_due_ms,
    .step = delete_some,
};
