#include "net/server/turns/slot.h"

#include "net/protocol/binary.h"

static void decode_frame(struct slot *slot, struct bytes input, struct resp_progress *progress,
                         struct arena *arena)
{
    slot->decoded = slot->session->protocol == PROTOCOL_BINARY
                        ? binary_decode_request(input, arena, &slot->frame, &slot->refusal)
                        : resp_decode_request(input, progress, arena, &slot->frame, &slot->refusal);
}

void slot_decode(struct slot *slot, struct session *session, struct bytes input,
                 struct resp_progress *progress, struct arena *arena)
{
    slot->session = session;
    slot->command = NULL;
    decode_frame(slot, input, progress, arena);
    bool framed = slot->decoded != DECODED_PARTIAL && slot->decoded != DECODED_BROKEN;
    slot->source = (struct bytes){input.data, framed ? slot->frame.size : input.size};
    slot->status = slot->decoded == DECODED_REQUEST
                       ? frame_find_command(&slot->frame, &session->server->table, &slot->command,
                                            &slot->refusal)
                       : HOTSHELF_INVALID;
    if (!slot->status)
        slot->status = command_bind(slot->command, slot->frame.values, slot->frame.count,
                                    &slot->request, &slot->refusal);
}

void slot_restore_frame(struct slot *slot, struct arena_memory *memory)
{
    struct arena arena = arena_of(memory);
    decode_frame(slot, slot->source, &(struct resp_progress){0}, &arena);
}

static bool has_arity(const struct slot *slot)
{
    int64_t arity = slot->command ? command_arity(slot->command) : 0;
    int64_t given = (int64_t)slot->frame.count + 1;
    return arity < 0 ? given >= -arity : arity > 0 && given == arity;
}

bool slot_is_rejected(const struct slot *slot)
{
    return slot->status == HOTSHELF_NOAUTH || slot->status == HOTSHELF_NOPERM ||
           slot->status == HOTSHELF_READONLY || slot->status == HOTSHELF_LOADING ||
           slot->status == HOTSHELF_MASTERDOWN || slot->status == HOTSHELF_MOVED ||
           slot->status == HOTSHELF_CROSSSLOT || slot->status == HOTSHELF_CLUSTERDOWN ||
           (slot->status && !has_arity(slot));
}
