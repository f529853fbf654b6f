/*
 * A client's side of both protocols. Replies of either become the same values, with no allocation,
 * so one check verifies hotshelf and the peers, and reading a peer's replies does not hold it back.
 */
#pragma once

#include "engine/command/command_table.h"
#include "perf/harness/bench.h"
#include "perf/harness/reply_cache.h"

struct codec {
    bool resp;
    struct command_table table;
    const char *name; /* of the last command, with its opcode */
    uint16_t opcode;
    struct buffer values; /* of a reply by RESP */
    struct reply_cache binary;
};

void codec_init(struct codec *codec, bool resp);
void codec_free(struct codec *codec);

void codec_put(struct codec *codec, struct buffer *out, uint32_t id, const char *command,
               const hotshelf_value *args, size_t count);

/* Takes the reply to `id` off `input`; null if it is incomplete. It is valid until the next. */
const hotshelf_value *codec_take(struct codec *codec, struct bytes *input, uint32_t id);

/* A whole number, in whichever form it was replied. */
int64_t value_whole(const hotshelf_value *value);

static inline bool value_is(const hotshelf_value *value, const char *text)
{
    return value->type == HOTSHELF_BYTES &&
           bytes_equal((struct bytes){value->bytes.data, value->bytes.size}, bytes_of(text));
}

/* A field of hotshelf's map, or of the list that a peer's script gives instead. */
static inline const hotshelf_value *value_field(const hotshelf_value *record, size_t position)
{
    VERIFY((record->type == HOTSHELF_MAP || record->type == HOTSHELF_LIST) &&
           position < record->list.count);
    return &record->list.items[record->type == HOTSHELF_MAP ? 2 * position + 1 : position];
}
