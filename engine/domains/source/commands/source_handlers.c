#include "engine/domains/source/commands/source_handlers.h"

#include "engine/core/shard.h"
#include "engine/sharding/sharding.h"

#include <inttypes.h>

const struct source *source_fetch(struct call *call, struct source *copy)
{
    shm_ref ref = index_find(call->view, &call->root->sources, call->request->args[SOURCE].text);
    return ref ? view_fetch(call->view, ref, sizeof *copy, copy) : NULL;
}

hotshelf_status source_refuse_unknown(struct call *call)
{
    return REFUSE(call, HOTSHELF_NOT_FOUND, "there is no source %s; see SOURCE.LIST",
                  QUOTE(call->request->args[SOURCE].text));
}

struct slot_range source_slots(const struct call *call, size_t at)
{
    const union arg *args = call->request->args;
    return request_has(call->request, at)
               ? (struct slot_range){(uint16_t)args[at].number, (uint16_t)args[at + 1].number}
               : EVERY_SLOT;
}

static hotshelf_status check_slots(struct call *call, size_t at)
{
    const struct shard_state *shard = shard_of(&call->writer->state);
    if (request_has(call->request, at) != (shard != NULL))
        return REFUSE(call, HOTSHELF_INVALID,
                      shard ? "a shard needs SLOTS; see SOURCE.RANGES"
                            : "SLOTS is only for a shard");
    if (!shard)
        return HOTSHELF_OK;
    struct slot_range slots = source_slots(call, at);
    struct slot_range served;
    if (slots.first > slots.last)
        return REFUSE(call, HOTSHELF_INVALID, "the first slot is above the last");
    if (!slot_offsets_next_served(call->view, call->root, slots.first, &served) ||
        served.first != slots.first || served.last < slots.last)
        return REFUSE(call, HOTSHELF_CONFLICT,
                      "this shard does not have all of slots %u to %u; see SOURCE.RANGES",
                      slots.first, slots.last);
    bool is_frozen = shard->move.stage == MOVE_FROZEN && shard->move.first <= slots.last &&
                     shard->move.last >= slots.first;
    return is_frozen ? sharding_stall_for_move(call) : HOTSHELF_OK;
}

static hotshelf_status expect_offset(struct call *call, struct slot_range slots)
{
    const union arg *args = call->request->args;
    struct partition partition = partition_fetch(
        call->view, source_named(&call->writer->state, args[SOURCE].text), args[PARTITION].text);
    struct offset_run run = slot_offsets_run(call->view, &partition, slots);
    if (run.slots.last < slots.last)
        return REFUSE(call, HOTSHELF_CONFLICT,
                      "partition %s has several offsets in those slots; see SOURCE.RANGES",
                      QUOTE(args[PARTITION].text));
    if (run.offset == args[FROM].number)
        return HOTSHELF_OK;
    return REFUSE(call, HOTSHELF_CONFLICT,
                  "partition %s is at %" PRId64 ", not %" PRId64 "; go on from there",
                  QUOTE(args[PARTITION].text), run.offset, args[FROM].number);
}

static hotshelf_status put_offset(struct call *call, struct offset_run run)
{
    struct offset_moved fact = {call->request->args[SOURCE].text,
                                call->request->args[PARTITION].text, run.offset};
    hotshelf_status status = partition_ensure(call, fact.source, fact.partition);
    if (status)
        return status;
    return call->root->shard ? slot_offsets_put(call, fact.source, fact.partition, run, HEAP_GROW)
                             : writer_emit(call, HEAP_FREE, &offset_moved, &fact);
}

hotshelf_status source_advance(struct call *call, size_t slots_at, int64_t offset)
{
    struct offset_run run = {source_slots(call, slots_at), offset};
    hotshelf_status status = check_slots(call, slots_at);
    if (status || (status = expect_offset(call, run.slots)))
        return status;
    return put_offset(call, run);
}

hotshelf_status source_set_offset(struct call *call, int64_t offset)
{
    hotshelf_status status = HOTSHELF_OK;
    struct offset_run run = {.offset = offset};
    for (uint32_t from = 0;
         !status && slot_offsets_next_served(call->view, call->root, from, &run.slots);
         from = run.slots.last + 1U)
        status = put_offset(call, run);
    return status;
}
