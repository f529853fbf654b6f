#include "engine/domains/coupon/model/grant_reply.h"

void grant_record_reply(struct reply *reply, const struct grant_record *record, size_t more_fields)
{
    static const struct reply_key keys[] = {
        REPLY_KEY("id"),      REPLY_KEY("coupon"),  REPLY_KEY("user"),  REPLY_KEY("state"),
        REPLY_KEY("claimed"), REPLY_KEY("expires"), REPLY_KEY("order"), REPLY_KEY("ended"),
    };
    const hotshelf_value values[COUNT_OF(keys)] = {
        hotshelf_arg_integer(record->id),
        reply_text_value(record->coupon),
        reply_text_value(record->user),
        reply_text_value(bytes_of(grant_state_words[record->life.state])),
        reply_integer_value(record->claimed_ms),
        reply_integer_value(record->life.expires_ms),
        reply_text_value(record->order.size > 0 ? record->order : (struct bytes){0}),
        reply_integer_value(grant_ended_ms(&record->life)),
    };
    reply_record(reply, keys, values, COUNT_OF(keys), more_fields);
}

struct grant_record grant_record_stored(struct heap *heap, struct bytes user,
                                        const struct grant *grant)
{
    struct grant_record record =
        grant_record_begin(user, grant, grant_stored(&heap->latest, grant));
    record.coupon = coupon_name(heap_peek(heap, grant->entry.coupon));
    if (grant_is_taken(&record.life))
        record.order = text_at(heap_peek(heap, grant->orders), sizeof(struct order));
    return record;
}
