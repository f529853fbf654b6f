/* How handlers reply, knowing no wire format. Each codec supplies a struct reply_format. */
#pragma once

#include "engine/values/tagged.h"
#include "shm/base/buffer.h"
#include "shm/base/pacer.h"

/* A map's key, tagged, and in a size that is copied with one move. */
struct reply_key {
    uint8_t tag;
    char text[15];
};

/* clang-format off */
#define REPLY_KEY(literal) {TAG_SHORT_BYTES + sizeof(literal) - 1, literal}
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
    bool is_tagged;  /* it writes what tagged.h does, so reply_record() need not call it */
    bool flat_pairs; /* a list of members with scores is one flat list, as in RESP2 */
};

struct reply {
    struct buffer *out;
    const struct reply_format *format;
    struct pacer *pacer; /* or null */
    uint64_t *random;    /* a counter from a random start; with null, random picks never vary */
};

/*
 * A handler whose work has no small bound calls one of these as it goes: see pacer.h. The first is
 * for a costly step, and the second for a loop over small items, of which `done` counts up or down.
 * False means that the reply has failed and will be dropped, so a read should stop.
 */
static inline bool reply_yield(struct reply *reply)
{
    pacer_yield(reply->pacer);
    return !reply->out->failed;
}

static inline bool reply_pace(struct reply *reply, size_t done)
{
    return __builtin_expect((done + 1) % PACER_STRIDE != 0, 1) || reply_yield(reply);
}

/* The same for a loop over rows, each of `width` small items. */
static inline bool reply_pace_rows(struct reply *reply, size_t done, size_t width)
{
    return done * width / PACER_STRIDE == (done + 1) * width / PACER_STRIDE || reply_yield(reply);
}

/* The same between two passes, each over `count` small items, of which there is a stated limit. */
static inline void reply_pace_pass(struct reply *reply, size_t count)
{
    if (count >= PACER_STRIDE)
        pacer_yield(reply->pacer);
}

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

/*
 * For what is known only afterwards: puts the few bytes from offset `head` on in front of `start`.
 */
void reply_move_back(struct reply *reply, size_t head, size_t start);

/* For a list whose length is known only afterwards: puts its header in front of offset `start`. */
void reply_list_at(struct reply *reply, size_t start, size_t count);

ALWAYS_INLINE void reply_value(struct reply *reply, const hotshelf_value *value)
{
    if (value->type == HOTSHELF_INTEGER)
        reply_integer(reply, value->integer);
    else if (value->type == HOTSHELF_BYTES)
        reply_text(reply, (struct bytes){value->bytes.data, value->bytes.size});
    else if (value->type == HOTSHELF_DECIMAL)
        reply_decimal(reply, value->decimal.units, value->decimal.scale);
    else
        reply_null(reply);
}

/* Writes values, each after its key if there are `keys`. With a `head`, it begins their list or
 * map. */
ALWAYS_INLINE void reply_tagged_fields(struct buffer *out, const size_t *head,
                                       const struct reply_key *keys, const hotshelf_value *values,
                                       size_t count)
{
    size_t most = (1 + count) * (sizeof *keys + TAGGED_HEAD_MAX);
#pragma GCC unroll 16
    for (size_t i = 0; i < count; i++)
        most += values[i].type == HOTSHELF_BYTES ? values[i].bytes.size : 0;
    if (!buffer_reserve(out, most))
        return;
    char *end = out->data + out->size;
    if (head)
        end = tagged_count(end, keys ? HOTSHELF_MAP : HOTSHELF_LIST, *head);
#pragma GCC unroll 16
    for (size_t i = 0; i < count; i++) {
        if (keys) {
            memcpy(end, &keys[i], keys[i].tag - TAG_SHORT_BYTES < 8 ? 8 : sizeof *keys);
            end += 1 + keys[i].tag - TAG_SHORT_BYTES;
        }
        end = tagged_value(end, &values[i]);
    }
    out->size = (size_t)(end - out->data);
}

/* The same in any format. */
ALWAYS_INLINE void reply_fields(struct reply *reply, const size_t *head,
                                const struct reply_key *keys, const hotshelf_value *values,
                                size_t count)
{
    if (reply->format->is_tagged) {
        reply_tagged_fields(reply->out, head, keys, values, count);
        return;
    }
    if (head)
        (keys ? reply_map : reply_list)(reply, *head);
#pragma GCC unroll 16
    for (size_t i = 0; i < count; i++) {
        if (keys)
            reply_text(reply, (struct bytes){keys[i].text, (size_t)keys[i].tag - TAG_SHORT_BYTES});
        reply_value(reply, &values[i]);
    }
}

/*
 * A map, or with no keys a list, for what is replied most often. Its loops are unrolled where it is
 * called, which leaves a few instructions for each field. The caller replies `more` fields after
 * these. A value is one of those below.
 */
ALWAYS_INLINE void reply_record(struct reply *reply, const struct reply_key *keys,
                                const hotshelf_value *values, size_t count, size_t more)
{
    reply_fields(reply, &(size_t){count + more}, keys, values, count);
}

/* The same for values that are part of a list which has been begun. */
ALWAYS_INLINE void reply_values(struct reply *reply, const hotshelf_value *values, size_t count)
{
    reply_fields(reply, NULL, NULL, values, count);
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
