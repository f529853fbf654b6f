#include "net/connectors/kafka/pending.h"

#include "engine/command/request_keys.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

struct pending *pending_new(const struct message *message, rd_kafka_message_t *own,
                            const struct translator *translator, enum translation translation,
                            bool is_sharded)
{
    struct bytes commands = translation ? BYTES("") : buffer_from(&translator->commands, 0);
    size_t count = translation ? 0 : translator->count;
    size_t room = commands.size + commands.size % 2;
    struct pending *pending =
        g_malloc(sizeof *pending + room + (is_sharded ? count * sizeof *pending->slots : 0));
    *pending =
        (struct pending){.offset = message->offset,
                         .message = *message,
                         .own = own,
                         .reason = translation ? g_strdup(translator->reason.text) : NULL,
                         .wanted = {0, CATALOG_SLOT},
                         .count = (uint32_t)count,
                         .size = (uint32_t)commands.size,
                         .slots = is_sharded ? (uint16_t *)(pending->commands + room) : NULL};
    bytes_copy(pending->commands, commands);
    return pending;
}

void pending_free(struct pending *pending)
{
    if (pending->own)
        rd_kafka_message_destroy(pending->own);
    g_free(pending->reason);
    g_free(pending);
}

static hotshelf_status find_slot(struct bytes text, const struct map *map, GArray *scratch,
                                 uint16_t *slot, struct refusal *refusal)
{
    g_array_set_size(scratch, (guint)MAX(scratch->len, text.size / sizeof(uint32_t)));
    hotshelf_value *words = (hotshelf_value *)scratch->data;
    size_t count = (size_t)(commands_to_values(text, UNSET, words) - words);
    const struct command *command = command_table_find_name(
        &map->table, (struct bytes){words[1].bytes.data, words[1].bytes.size});
    struct request request;
    hotshelf_status status = command_bind(command, words + 2, count - 2, &request, refusal);
    if (status)
        return status;
    int32_t found = command->route == ROUTE_KEYED ? request_slot(&request) : CATALOG_SLOT;
    if (found == REQUEST_CROSSES_SLOTS)
        return refusal_set(refusal, HOTSHELF_CROSSSLOT,
                           "%s has keys in several slots; give each a line of its own, or all "
                           "one hash tag",
                           command->name);
    *slot = found == REQUEST_KEYLESS ? CATALOG_SLOT : (uint16_t)found;
    return HOTSHELF_OK;
}

hotshelf_status pending_route(struct pending *pending, const struct map *map, GArray *scratch)
{
    struct bytes rest = {pending->commands, pending->size};
    for (uint32_t i = 0; pending->slots && i < pending->count; i++) {
        struct refusal refusal;
        hotshelf_status status =
            find_slot(commands_take(&rest), map, scratch, &pending->slots[i], &refusal);
        if (status) {
            pending->reason = g_strdup(refusal.text);
            pending->count = 0;
            return status;
        }
    }
    return HOTSHELF_OK;
}

struct slot_range pending_part(const struct pending *pending, struct slot_range slots)
{
    return (struct slot_range){MAX(slots.first, pending->wanted.first),
                               MIN(slots.last, pending->wanted.last)};
}

bool pending_is_in(const struct pending *pending, struct slot_range slots)
{
    if (!pending->slots || pending->reason)
        return slots.last == CATALOG_SLOT;
    slots = pending_part(pending, slots);
    for (uint32_t i = 0; i < pending->count; i++)
        if (slot_range_has(slots, pending->slots[i]))
            return true;
    return false;
}

bool pending_begins_in(const struct pending *pending, struct slot_range slots)
{
    return !pending->slots || slot_range_has(slots, pending->slots[0]);
}

hotshelf_value *pending_put(const struct pending *pending, struct slot_range slots,
                            hotshelf_value *values)
{
    struct bytes rest = {pending->commands, pending->size};
    if (!pending->slots)
        return commands_to_values(rest, pending->offset, values);
    slots = pending_part(pending, slots);
    for (uint32_t i = 0; i < pending->count; i++) {
        struct bytes command = commands_take(&rest);
        if (slot_range_has(slots, pending->slots[i]))
            values = commands_to_values(command, pending->offset, values);
    }
    return values;
}

uint32_t pending_mark_others(const struct pending *pending, struct slot_range slots)
{
    uint32_t sum = 0;
    bool has_any = false;
    for (uint32_t i = 0; pending->slots && i < pending->count; i++) {
        if (slot_range_has(slots, pending->slots[i]))
            continue;
        sum += (uint32_t)XXH3_64bits(&pending->slots[i], sizeof *pending->slots);
        has_any = true;
    }
    return has_any ? MAX(sum, 1) : 0;
}
