#include "engine/domains/source/commands/nested.h"

#include "engine/command/request_keys.h"
#include "engine/command/rights.h"
#include "engine/core/shard.h"
#include "engine/tasks/future.h"

#include <inttypes.h>
#include <stdlib.h>

const struct param nested_column[1] = {{.name = "word", .type = PARAM_ANY}};

bool source_may_nest(const struct command *command)
{
    uint32_t domain = command->opcode >> 8U;
    return command->flags & COMMAND_WRITE && domain > DOMAIN_CLOCK && domain != DOMAIN_SOURCE &&
           !(command->flags & (COMMAND_BLOCKS | COMMAND_NO_MULTI));
}

struct nested {
    struct call *call;
    const struct command_table *table;
    hotshelf_value *next, *end; /* a copy of the list, as binding changes values in place */
    struct slot_range slots;
    int64_t offset, to, first_offset;

    size_t count; /* of the group that is bound and yet to run */
    struct request requests[COMMAND_PROBES_MAX];
    int64_t offsets[COMMAND_PROBES_MAX];
};

/* Has a refusal name the message that caused it. */
static hotshelf_status blame(const struct nested *nested, hotshelf_status status, int64_t offset,
                             struct refusal *refusal)
{
    if (nested->to == UNSET)
        return status;
    struct refusal cause = *refusal;
    return refusal_set(refusal, status, SOURCE_BLAME "%" PRId64 ":%s", offset,
                       cause.text + strcspn(cause.text, " "));
}

static bool take_number(struct nested *nested, int64_t min, int64_t max, int64_t *number)
{
    return nested->next < nested->end && value_integer(nested->next++, number) && *number >= min &&
           *number <= max;
}

static hotshelf_status take_command(struct nested *nested, const struct command **command,
                                    size_t *count, struct refusal *refusal)
{
    if (nested->to != UNSET &&
        !take_number(nested, nested->offset, nested->to - 1, &nested->offset))
        return refusal_set(refusal, HOTSHELF_INVALID,
                           "each command needs its message's offset first, in order, from `from` "
                           "to before `to`");
    int64_t words;
    if (!take_number(nested, 1, nested->end - nested->next - 1, &words) ||
        nested->next->type != HOTSHELF_BYTES)
        return refusal_set(refusal, HOTSHELF_INVALID,
                           "each command needs a count and then that many words, as in 3 ZREM "
                           "scores ann");
    struct bytes name = {nested->next->bytes.data, nested->next->bytes.size};
    *command = command_table_find_name(nested->table, name);
    if (!*command || !source_may_nest(*command))
        return refusal_set(refusal, HOTSHELF_INVALID,
                           "%s is no write to todos, boards, sorted sets, coupons or events",
                           QUOTE(name));
    *count = (size_t)words - 1;
    nested->next += words;
    return HOTSHELF_OK;
}

static hotshelf_status audit(const struct nested *nested, const struct command *command,
                             const struct request *request, hotshelf_status status)
{
    const struct writer *writer = nested->call->writer;
    if (command_is_audited(command) && writer->audit_nested)
        writer->audit_nested(writer->audit_context, command, request, status);
    return status;
}

static bool is_in_slots(const struct nested *nested, const struct request *request)
{
    const struct call *call = nested->call;
    if (request->command->route != ROUTE_KEYED)
        return request->command->route == ROUTE_CATALOG && nested->slots.last == CATALOG_SLOT &&
               shard_owns_catalog(&call->writer->state);
    for (size_t i = request_key_count(request); i > 0; i--) {
        uint16_t slot = hash_slot_of(request_key(request, i - 1));
        if (!slot_range_has(nested->slots, slot) ||
            shard_access(call->view, call->root, slot, false) != SLOT_SERVED)
            return false;
    }
    return true;
}

static hotshelf_status bind_next(struct nested *nested, struct refusal *refusal)
{
    const struct command *command = NULL;
    size_t count = 0;
    hotshelf_status status = take_command(nested, &command, &count, refusal);
    if (status)
        return status;
    struct request *request = &nested->requests[nested->count];
    status = command_bind(command, nested->next - count, count, request, refusal);
    if (!status && nested->call->root->shard && !is_in_slots(nested, request))
        status = refusal_set(refusal, HOTSHELF_CROSSSLOT, "this %s is about other slots",
                             request->command->name);
    if (status)
        return blame(nested, status, nested->offset, refusal);
    request->tenant = nested->call->request->tenant;
    if (request->tenant && (status = rights_check(request, refusal)))
        return audit(nested, request->command, NULL, status);
    nested->first_offset = MIN(nested->first_offset, nested->offset);
    nested->offsets[nested->count++] = nested->offset;
    return HOTSHELF_OK;
}

static hotshelf_status run_group(struct nested *nested)
{
    struct request *requests[COMMAND_PROBES_MAX];
    for (size_t i = 0; i < nested->count; i++)
        requests[i] = &nested->requests[i];
    struct probe_space probes;
    struct call call = *nested->call;
    command_probe(call.view, requests, nested->count, &probes);
    size_t start = call.reply->out->size;
    for (size_t i = 0; i < nested->count; i++) {
        call.request = requests[i];
        hotshelf_status status =
            audit(nested, requests[i]->command, requests[i], command_run(&call));
        buffer_rewind(call.reply->out, start);
        if (status && nested->offsets[i] > nested->first_offset)
            call.writer->stall = STALL_NONE; /* the messages before it need not wait for stock */
        if (status)
            return blame(nested, status, nested->offsets[i], call.refusal);
    }
    nested->count = 0;
    reply_yield(call.reply);
    return HOTSHELF_OK;
}

static hotshelf_status run_all(struct nested *nested)
{
    struct refusal refusal;
    hotshelf_status unbound = HOTSHELF_OK;
    while (nested->next < nested->end && !unbound) {
        while (nested->next < nested->end && nested->count < COMMAND_PROBES_MAX && !unbound)
            unbound = bind_next(nested, &refusal);
        hotshelf_status status = run_group(nested); /* one of these may be refused first */
        if (status)
            return status;
    }
    if (unbound)
        *nested->call->refusal = refusal;
    return unbound;
}

hotshelf_status nested_run(struct call *call, struct slot_range slots, int64_t from, int64_t to)
{
    struct writer *writer = call->writer;
    struct command_table *table = writer_private(writer, DOMAIN_SOURCE);
    if (table->group_count == 0)
        command_table_init(table);
    size_t count = call->request->item_count;
    if (count == 0)
        return HOTSHELF_OK;
    hotshelf_value *values = malloc(count * sizeof *values);
    if (!values)
        return REFUSE(call, HOTSHELF_OOM, "there is no memory to hold the commands in");
    memcpy(values, call->request->items, count * sizeof *values);
    writer->exhausted.status = HOTSHELF_OK;
    hotshelf_status status =
        run_all(&(struct nested){call, table, values, values + count, slots, from, to, UNSET});
    free(values);
    if (writer->exhausted.status == HOTSHELF_TRYAGAIN) /* one of them has to wait for a task */
        return future_await(call);
    /* TOO_LARGE would tell the caller to give up on the message. */
    if (writer->exhausted.status == HOTSHELF_TOO_LARGE &&
        writer->log.space.batch_max < LOG_BATCH_MAX)
        return REFUSE(call, HOTSHELF_TRYAGAIN,
                      "the disk is nearly full; make room, or send fewer messages at a time");
    return status;
}
