#include "engine/sharding/message.h"

#include "engine/sharding/sharded_form.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define RECORDS_MAX 4000
#define UNDO_BYTES_PER_RECORD (4 * KIB)

void message_put(struct message *message, const struct fact_type *type, const void *record)
{
    struct buffer *out = &message->bytes;
    if (buffer_reserve(out, FACT_SIZE_MAX))
        out->size += fact_encode(type, record, (uint8_t *)out->data + out->size);
    message->records++;
}

void message_seal(struct buffer *bytes)
{
    uint64_t checksum = XXH3_64bits(bytes->data, bytes->size);
    buffer_append(bytes, &checksum, sizeof checksum);
}

bool message_unseal(struct bytes *bytes)
{
    uint64_t checksum;
    if (bytes->size < sizeof checksum)
        return false;
    bytes->size -= sizeof checksum;
    memcpy(&checksum, bytes->data + bytes->size, sizeof checksum);
    return checksum == XXH3_64bits(bytes->data, bytes->size);
}

bool message_take(struct bytes *input, const struct fact_type *type, void *record)
{
    return input->size > 0 && (uint8_t)input->data[0] == type->code &&
           fact_decode(type, input, record) == 0;
}

void message_reader_init(struct message_reader *reader, enum message_kind kind)
{
    memset(reader, 0, sizeof *reader);
    for (size_t i = 0; i < DOMAINS; i++) {
        const struct sharded_form *form = state_domains[i]->sharded;
        for (size_t j = 0; form && j < form->handler_count; j++) {
            const struct record_handler *handler = &form->handlers[j];
            if (handler->kind != kind)
                continue;
            INVARIANT(!reader->handlers[handler->type->code]);
            reader->handlers[handler->type->code] = handler;
        }
    }
}

hotshelf_status message_read(struct message_reader *reader, struct bytes *input,
                             struct refusal *refusal)
{
    uint8_t code = (uint8_t)input->data[0];
    if (reader->handler != reader->handlers[code])
        memset(reader->record, 0, sizeof reader->record); /* hints are zero */
    reader->handler = reader->handlers[code];
    if (reader->handler && message_take(input, reader->handler->type, reader->record))
        return HOTSHELF_OK;
    return refusal_set(refusal, HOTSHELF_INVALID,
                       "a record of type 0x%02x is damaged, or is from a later release", code);
}

size_t message_records_max(const struct state *state)
{
    return MIN(state->heap.undo.size / UNDO_BYTES_PER_RECORD, RECORDS_MAX);
}
