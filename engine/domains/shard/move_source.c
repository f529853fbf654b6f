#include "engine/domains/shard/move_source.h"

#include "engine/domains/events/model/changes.h"
#include "engine/domains/shard/arrivals.h"
#include "engine/domains/shard/mirror_handover.h"
#include "engine/domains/shard/move_pages.h"
#include "engine/domains/shard/move_target.h"
#include "engine/domains/shard/shard_commands.h"
#include "engine/tasks/future.h"

#define STUCK_COPYING_MS 12000 /* which outlasts a failover of the target */
#define STUCK_FROZEN_MS 1000
#define STUCK_BUSY_MS (600 * SECOND_MS)
#define BUSY_WAIT_MS 50
#define LARGE_KEY_RESTARTS_MAX 100
#define LAST_PAGE_RECORDS_WANTED 500
#define ROUNDS_FOR_SMALL_PAGE 8
#define ROUNDS_BEFORE_FORCING 1000 /* writes come faster than pages can follow them */

hotshelf_status move_begin(struct call *call, struct slot_range slots, int64_t target)
{
    struct state *state = &call->writer->state;
    struct shard_state next = *shard_of(state);
    if (next.move.stage != MOVE_NONE)
        return REFUSE(call, HOTSHELF_CONFLICT, "this shard has a move under way");
    if (target == next.number)
        return REFUSE(call, HOTSHELF_INVALID, "the target is this shard");
    if (slots.first > slots.last ||
        slot_set_count(&shard_tables_of(state)->slots, slots) != slots.last - slots.first + 1U)
        return REFUSE(call, HOTSHELF_CONFLICT, "this shard does not have all of slots %u to %u",
                      slots.first, slots.last);
    /* By the time, so that a shard which has lost writes uses no id again. */
    next.last_move = MAX(next.last_move + 1, call->now_ms);
    next.move = (struct move){next.last_move, MOVE_COPYING, target, slots.first, slots.last};
    hotshelf_status status = shard_store(call, &next);
    if (status)
        return status;
    transfer_begin(call->writer, &next.move);
    sharding_of(state)->progress = (struct move_result){next.move};
    sharding_wake_couriers(state);
    return HOTSHELF_OK;
}

static hotshelf_status enter(struct call *call, enum move_stage stage)
{
    struct shard_state next = *shard_of(&call->writer->state);
    next.move.stage = stage;
    next.move.was_frozen |= stage == MOVE_FROZEN;
    if (stage == MOVE_NONE)
        next.move = (struct move){0};
    return shard_store(call, &next);
}

/* The record of the move at hand, which is empty if an earlier leader began it. */
static struct move_result *progress_of(struct state *state)
{
    struct move_result *progress = &sharding_of(state)->progress;
    if (progress->move.id != shard_of(state)->move.id)
        *progress = (struct move_result){shard_of(state)->move};
    return progress;
}

static hotshelf_status finish(struct call *call, enum move_stage stage)
{
    struct state *state = &call->writer->state;
    struct move_result *result = progress_of(state);
    hotshelf_status status = enter(call, stage);
    if (status)
        return status;
    transfer_end(state);
    result->move.stage = stage;
    result->pause_ms = result->frozen_ms ? call->writer->steady_ms - result->frozen_ms : 0;
    if (stage == MOVE_ABORTED && !result->error[0])
        g_strlcpy(result->error, "the source has had a restart or a failover",
                  sizeof result->error);
    sharding_of(state)->last_move = *result;
    return HOTSHELF_OK;
}

/* What follows depends on the stage: see move_next(). */
static void give_up(struct state *state, struct bytes cause)
{
    struct move_result *result = progress_of(state);
    g_snprintf(result->error, sizeof result->error, "%.*s", (int)cause.size, cause.data);
    transfer_end(state);
}

static bool may_pass(struct bytes failure)
{
    hotshelf_status status = status_of_error(failure);
    return status != HOTSHELF_CONFLICT && status != HOTSHELF_OOM && status != HOTSHELF_INVALID &&
           status != HOTSHELF_TOO_LARGE;
}

static void take_page_outcome(struct call *call, struct transfer *transfer,
                              const struct move_answer *answer, struct bytes failure)
{
    struct state *state = &call->writer->state;
    int64_t now_ms = call->writer->steady_ms;
    int64_t most_ms =
        shard_of(state)->move.stage == MOVE_FROZEN ? STUCK_FROZEN_MS : STUCK_COPYING_MS;
    if (answer->id == transfer->id && answer->pages == transfer->page_number + 1) {
        progress_of(state)->records += (int64_t)transfer->page.records;
        transfer->page_number++;
        transfer->is_in_flight = false;
        transfer->is_confirmed = transfer->is_last;
        if (transfer->page.records > 0 || transfer->rounds == 0)
            transfer->progress_ms = now_ms;
    } else if (failure.data && (!may_pass(failure) || now_ms - transfer->sent_ms > most_ms)) {
        give_up(state, failure);
    }
}

static hotshelf_status take_decision(struct call *call, const struct outcome *outcome)
{
    if (!outcome->decision.has_moved)
        return finish(call, MOVE_ABORTED);
    struct state *state = &call->writer->state;
    struct shard_state next = *shard_of(state);
    next.move.stage = MOVE_RELEASED;
    next.map_version = MAX(next.map_version, outcome->decision.map_version);
    hotshelf_status status = writer_emit(call, changes_are_wanted(state) ? HEAP_DELETE : HEAP_FREE,
                                         &shard_changed, &next);
    if (status)
        return status;
    writer_add(call, &slots_changed,
               &(struct slots_changed){next.move.first, next.move.last, false});
    transfer_end(state);
    return HOTSHELF_OK;
}

/* A target that cannot have confirmed gives up by itself, so it need not hear of an abort. */
static hotshelf_status take_outcome(struct call *call, const struct outcome *outcome)
{
    struct state *state = &call->writer->state;
    const struct move *move = &shard_of(state)->move;
    struct transfer *transfer = sharding_of(state)->transfer;
    struct move_answer answer = {0};
    struct bytes input = outcome->answer;
    bool is_told = message_take(&input, &move_answer, &answer) && answer.id == move->id &&
                   answer.pages == UNSET;
    if (move->stage == MOVE_FROZEN && outcome->decision.id == move->id)
        return take_decision(call, outcome);
    if (move->stage == MOVE_RELEASED && is_told)
        return finish(call, MOVE_DELETING);
    if (move->stage == MOVE_ABORTED && (is_told || (outcome->failure.data && !move->was_frozen)))
        return enter(call, MOVE_NONE);
    if (transfer && transfer->is_in_flight)
        take_page_outcome(call, transfer, &answer, outcome->failure);
    return HOTSHELF_OK;
}

/* Big work may yet write to one of the keys, without having marked it. */
static bool has_big_work(const struct writer *writer)
{
    const struct future *future;
    TAILQ_FOREACH (future, &writer->futures->all, in_futures)
        if (!future->ended)
            return true;
    return false;
}

/* It freezes with the last page in hand, so that writes wait for that page and the map alone. */
static void prepare_page(struct call *call, struct transfer *transfer, bool lacks_map)
{
    struct state *state = &call->writer->state;
    int64_t now_ms = call->writer->steady_ms;
    bool is_all = transfer_fill_page(call, transfer);
    bool is_frozen = shard_of(state)->move.stage == MOVE_FROZEN;
    bool is_ready = is_all ? transfer->page.records <= LAST_PAGE_RECORDS_WANTED ||
                                 transfer->rounds > ROUNDS_FOR_SMALL_PAGE
                           : transfer->rounds > ROUNDS_BEFORE_FORCING &&
                                 transfer->page.records >= message_records_max(state);
    if (!is_frozen && is_ready && !lacks_map && !has_big_work(call->writer)) {
        is_frozen = enter(call, MOVE_FROZEN) == HOTSHELF_OK;
        progress_of(state)->frozen_ms = is_frozen ? now_ms : 0;
    }
    transfer->is_in_flight = true;
    transfer->is_last = is_frozen && is_all;
    transfer->sent_ms = now_ms;
    if (transfer->page.bytes.failed)
        give_up(state, BYTES("the source has no memory to make a page in"));
    else if (transfer->outflow.restarts > LARGE_KEY_RESTARTS_MAX)
        give_up(state, BYTES("a large board or sorted set is replaced faster than it can be sent"));
    else if (!transfer->is_last && (is_frozen ? transfer->page.records == 0
                                              : now_ms - transfer->progress_ms > STUCK_BUSY_MS))
        give_up(state, BYTES("etcd cannot be reached, or background work on a key does not end"));
}

static hotshelf_status send_page(struct call *call, const struct transfer *transfer)
{
    const struct shard_state *shard = shard_of(&call->writer->state);
    struct page_head head = {shard->move.id,        shard->move.first, shard->move.last,
                             transfer->page_number, transfer->is_last, shard->catalog_newest};
    return envelope_send(call, shard->move.peer, &page_head, &head, &transfer->page.bytes);
}

static hotshelf_status ask_map(struct call *call, const struct move *move, bool is_ready)
{
    const int64_t items[DECIDE_ITEMS] = {move->id, move->first, move->last, move->peer, is_ready};
    reply_list(call->reply, DECIDE_ITEMS);
    for (size_t i = 0; i < DECIDE_ITEMS; i++)
        reply_integer(call->reply, items[i]);
    return HOTSHELF_OK;
}

static hotshelf_status send_verdict(struct call *call)
{
    const struct shard_state *shard = shard_of(&call->writer->state);
    struct verdict verdict = {shard->move.id,
                              shard->move.stage == MOVE_RELEASED,
                              shard->map_version,
                              {call->root->last_grant, call->root->last_run}};
    arrivals_read_event_ids(call, verdict.events);
    struct message inherited = {0};
    mirrors_put_inherited(call, &inherited);
    arrivals_put_inherited(call, &inherited);
    hotshelf_status status =
        envelope_send(call, shard->move.peer, &move_verdict, &verdict, &inherited.bytes);
    buffer_free(&inherited.bytes);
    return status;
}

hotshelf_status move_next(struct call *call, const struct outcome *outcome)
{
    struct state *state = &call->writer->state;
    struct sharding *sharding = sharding_of(state);
    const struct move *move = &shard_of(state)->move;
    if (sharding->transfer && (sharding->transfer->id != move->id || move->stage > MOVE_FROZEN ||
                               sharding->transfer->epoch != call->writer->log.epoch))
        transfer_end(state); /* another node has led since */
    hotshelf_status status = take_outcome(call, outcome);
    struct transfer *transfer = sharding->transfer;
    if (!status && transfer && !transfer->is_in_flight && !transfer->is_confirmed) {
        if (transfer->rounds > ROUNDS_FOR_SMALL_PAGE && move->stage == MOVE_COPYING &&
            transfer->page.records < LAST_PAGE_RECORDS_WANTED && !courier_has_waited(call))
            return courier_wait(call, BUSY_WAIT_MS);
        prepare_page(call, transfer, outcome->lacks_map);
    }
    transfer = sharding->transfer;
    if (!status && move->stage == MOVE_COPYING && !transfer)
        status = finish(call, MOVE_ABORTED);
    if (status || (status = move_expire_import(call)))
        return status;
    if (transfer && transfer->is_in_flight)
        return send_page(call, transfer);
    if (move->stage == MOVE_FROZEN)
        return ask_map(call, move, transfer && outflow_is_empty(&transfer->outflow));
    if (move->stage == MOVE_RELEASED || move->stage == MOVE_ABORTED)
        return send_verdict(call);
    return courier_wait(call, IDLE_WAIT_MS);
}
