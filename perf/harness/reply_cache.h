/*
 * Decodes binary replies. Most differ from the one before only in their texts and numbers: their
 * tags, lengths and counts are the same. Such a reply is copied over the last one, whose values
 * then need only their numbers read again. That is several times as fast as decoding it.
 */
#pragma once

#include "net/protocol/binary.h"

struct reply_cache {
    struct buffer frame;   /* the last reply; empty if that was malformed */
    struct buffer values;  /* which borrow from it */
    struct buffer mask;    /* for each of its bytes: zero if it may change, else all ones */
    struct buffer numbers; /* where in it each value of eight bytes lies */
};

void reply_cache_free(struct reply_cache *cache);

/* As binary_decode_reply(), but gives null for any failure. The value is valid until the next. */
const hotshelf_value *reply_cache_decode(struct reply_cache *cache, struct bytes frame,
                                         uint32_t *id);
