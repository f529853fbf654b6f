/* SHARD.SETTLE, by which the promoted copies of a cluster's shards are made to agree. */
#include "engine/command/rights.h"
#include "engine/domains/events/model/changes.h"
#include "engine/domains/shard/envelope.h"
#include "engine/domains/shard/mirror_handover.h"
#include "engine/domains/shard/shard_commands.h"
#include "engine/sharding/shard_facts.h"
#include "engine/values/uint48.h"

enum { SLOTS, LAST_GRANT, LAST_TICKET, CATALOG_VERSION, TIME };

#define HIGHEST(title, most) .name = (title), .type = PARAM_INTEGER, .max = (most)

static const struct param settle_params[] = {
    [SLOTS] = {.name = "slots",
               .type = PARAM_TEXT,
               .max = sizeof(struct slot_set),
               .help = "A bit for each slot that this shard is to have."},
    [LAST_GRANT] = {HIGHEST("grant", UINT48_MAX), .help = "The highest grant id of any shard."},
    [LAST_TICKET] = {HIGHEST("ticket", UINT48_MAX), .help = "The highest ticket of any shard."},
    [CATALOG_VERSION] = {HIGHEST("version", CATALOG_VERSION_MAX / 2),
                         .help = "A version of the catalog that is beyond every shard's."},
    [TIME] = {HIGHEST("time", TIME_MAX_MS), .help = "The latest time of any shard's last write."},
};

/* Whether it has only some of the keys of the move's slots. */
static bool is_partial(const struct move *move)
{
    return move->stage == MOVE_IMPORTING || move->stage == MOVE_DELETING ||
           move->stage == MOVE_DISCARDING;
}

static hotshelf_status check_gains(struct call *call, const struct slot_set *slots)
{
    const struct state *state = &call->writer->state;
    const struct move *move = &shard_of(state)->move;
    for (uint16_t slot = (uint16_t)move->first; is_partial(move) && slot <= move->last; slot++)
        if (slot_set_has(slots, slot) && !slot_set_has(&shard_tables_of(state)->slots, slot))
            return REFUSE(call, HOTSHELF_CONFLICT, "this shard may have a part of slot %u", slot);
    return HOTSHELF_OK;
}

/* Its move ends, and whatever keys it then has of other slots are deleted. */
static hotshelf_status settle(struct call *call)
{
    const union arg *args = call->request->args;
    struct state *state = &call->writer->state;
    struct slot_set slots = {0};
    if (!call->root->shard)
        return REFUSE(call, HOTSHELF_CLUSTERDOWN, "this node is no shard of a cluster");
    if (args[SLOTS].text.size != sizeof slots)
        return REFUSE(call, HOTSHELF_INVALID, "slots must have %zu bytes", sizeof slots);
    bytes_copy(&slots, args[SLOTS].text);
    struct shard_state next = *shard_of(state);
    bool has_new_slots = memcmp(&slots, &shard_tables_of(state)->slots, sizeof slots) != 0;
    bool is_unsettled = has_new_slots || next.move.stage != MOVE_NONE;
    if (is_unsettled)
        next.move =
            (struct move){next.move.id + 1, MOVE_DISCARDING, next.number, 0, HASH_SLOTS - 1};
    if (shard_owns_catalog(state))
        next.catalog_version = next.catalog_heard = next.catalog_newest =
            MAX(next.catalog_version, args[CATALOG_VERSION].number);
    hotshelf_status status = check_gains(call, &slots);
    if (status)
        return status;
    struct writer_savepoint savepoint = writer_begin(call->writer);
    if (!(status = sharding_catch_up_with(call, args[TIME].number)))
        status =
            ids_raise(call, (struct ids_raised){args[LAST_GRANT].number, args[LAST_TICKET].number});
    if (!status && is_unsettled)
        status = mirrors_forget_all(call);
    enum heap_need need = changes_are_wanted(state) ? HEAP_DELETE : HEAP_FREE;
    if (!status && !(status = shard_store(call, &next)))
        status = writer_emit(call, need, &slots_changed,
                             &(struct slots_changed){0, HASH_SLOTS - 1, false});
    struct slot_range range;
    for (uint32_t from = 0; !status && slot_set_next(&slots, from, &range); from = range.last + 1U)
        status = writer_emit(call, need, &slots_changed,
                             &(struct slots_changed){range.first, range.last, true});
    writer_end(call->writer, savepoint, !status);
    return status ? status : reply_ok(call->reply);
}

const struct command shard_settle = {
    .name = "SHARD.SETTLE",
    .opcode = 0x0807,
    .flags = COMMAND_WRITE | COMMAND_NO_MULTI,
    .is_audited = true,
    .right = RIGHT_SHARD,
    .route = ROUTE_LOCAL,
    PARAMS(settle_params),
    .run = WRITER_ONLY(settle),
    .help = "For `hotshelf cluster promote`. Ends a promoted shard's move, and sets its slots.",
    .example = "SHARD.SETTLE bytes 640 12 7 1767225600000",
};
