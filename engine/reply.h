/* How handlers reply, knowing no wire format. Each codec supplies a struct reply_format. */
#pragma once

#include "engine/units.h"
#include "shm/buffer.h"

/* A map's key, in a size that is copied with one move. */
struct reply_key {
    uint8_t size;
    char text[15];
};

/* clang-format off */
#define REPLY_KEY(literal) {sizeof(literal) - 1, literal}
/* clang-format on */

struct reply_format {
    void (*null)(struct buffer *out, bool for_list);
    void (*integer)(struct buffer *out, int64_t number);
    void (*real)(struct buffer *out, double number);
    void (*decimal)(struct buffer *out, hotshelf_decimal number);
    void (*text)(struct buffer *out, struct bytes text);
    void (*status)(struct buffer *out, struct bytes line);
    void (*error)(struct buffer *out, struct bytes line);
    void (*list)(struct buffer *out, size_t count);
    void (*map)(struct buffer *out, size_t pairs);
    /* Optional: a faster reply_record(). */
    void (*record)(struct buffer *out, const struct reply_key *keys, const hotshelf_value *values,
                   size_t count, size_t more);
    bool flat_pairs; /* a list of members with scores is one flat list, as in RESP2 */
};

struct reply {
    struct buffer *out;
    const struct reply_format *format;
};

static inline void reply_null(struct reply *reply)
{
    reply->format->null(reply->out, false);
}

/* RESP2 tells a missing list from a missing value. */
static inline void reply_null_list(struct reply *reply)
{
    reply->format->null(reply->out, true);
}

static inline void reply_integer(struct reply *reply, int64_t number)
{
    reply->format->integer(reply->out, number);
}

static inline void reply_real(struct reply *reply, double number)
{
    reply->format->real(reply->out, number);
}

static inline void reply_decimal(struct reply *reply, int64_t units, uint8_t scale)
{
    reply->format->decimal(reply->out, (hotshelf_decimal){units, scale});
}

static inline void reply_text(struct reply *reply, struct bytes text)
{
    reply->format->text(reply->out, text);
}

static inline void reply_word(struct reply *reply, const char *word)
{
    reply_text(reply, bytes_of(word));
}

static inline void reply_status(struct reply *reply, const char *line)
{
    reply->format->status(reply->out, bytes_of(line));
}

static inline hotshelf_status reply_ok(struct reply *reply)
{
    reply_status(reply, "OK");
    return HOTSHELF_OK;
}

static inline void reply_error(struct reply *reply, const char *line)
{
    reply->format->error(reply->out, bytes_of(line));
}

static inline void reply_list(struct reply *reply, size_t count)
{
    reply->format->list(reply->out, count);
}

static inline void reply_map(struct reply *reply, size_t pairs)
{
    reply->format->map(reply->out, pairs);
}

/* For what is known only afterwards: puts the few bytes from offset `head` on in front of `start`.
 */
void reply_move_back(struct reply *reply, size_t head, size_t start);

/* For a list whose length is known only afterwards: puts its header in front of offset `start`. */
void reply_list_at(struct reply *reply, size_t start, size_t count);

void reply_each_of_record(struct reply *reply, const struct reply_key *keys,
                          const hotshelf_value *values, size_t count, size_t more);

/*
 * A map in one call, or with no keys a list: for what is replied most often. A value is null, or
 * one of those below. The caller replies `more` fields after these.
 */
static inline void reply_record(struct reply *reply, const struct reply_key *keys,
                                const hotshelf_value *values, size_t count, size_t more)
{
    if (reply->format->record)
        reply->format->record(reply->out, keys, values, count, more);
    else
        reply_each_of_record(reply, keys, values, count, more);
}

static inline hotshelf_value reply_integer_value(int64_t number)
{
    return (hotshelf_value){number == UNSET ? HOTSHELF_NULL : HOTSHELF_INTEGER, {number}};
}

static inline hotshelf_value reply_decimal_value(int64_t units, uint8_t scale)
{
    return (hotshelf_value){units == UNSET ? HOTSHELF_NULL : HOTSHELF_DECIMAL,
                            {.decimal = {units, scale}}};
}

static inline hotshelf_value reply_text_value(struct bytes text)
{
    return (hotshelf_value){text.data ? HOTSHELF_BYTES : HOTSHELF_NULL,
                            {.bytes = {text.data, text.size}}};
}

/* A map's pairs. UNSET, and text whose `data` is null, are replied as null. */

static inline void reply_field_integer(struct reply *reply, const char *key, int64_t number)
{
    reply_word(reply, key);
    if (number == UNSET)
        reply_null(reply);
    else
        reply_integer(reply, number);
}

static inline void reply_field_decimal(struct reply *reply, const char *key, int64_t units,
                                       uint8_t scale)
{
    reply_word(reply, key);
    reply_decimal(reply, units, scale);
}

static inline void reply_field_text(struct reply *reply, const char *key, struct bytes text)
{
    reply_word(reply, key);
    if (text.data)
        reply_text(reply, text);
    else
        reply_null(reply);
}

static inline void reply_field_word(struct reply *reply, const char *key, const char *word)
{
    reply_field_text(reply, key, word ? bytes_of(word) : (struct bytes){0});
}
