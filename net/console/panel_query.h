/* The arguments in a panel's URL, copied so that a thread can take them along. */
#pragma once

#include "net/client/typed.h"
#include "shm/base/failure.h"

#include <microhttpd.h>

#define PANEL_ROWS_MAX 101

struct query_text {
    bool is_given;
    size_t size;
    char bytes[SHM_NAME_MAX];
};

struct panel_query {
    struct query_text name; /* what to look up */
    struct query_text search, from, member, group, period, shard;
    int64_t count;        /* how many rows are wanted */
    int64_t skip;         /* how many come before them, in a list that is paged by position */
    int64_t stage, after; /* the row before them, in one that is paged by id or cursor */
};

/* `name_key` is the key of the name, which is then required; or null. Returns 0 or -EINVAL. */
int panel_query_read(struct panel_query *query, struct MHD_Connection *connection,
                     const char *name_key, struct failure *failure);

/* It is not given if `value` has no data. */
void query_text_set(struct query_text *text, struct bytes value);

static inline hotshelf_value query_arg(const struct query_text *text)
{
    return hotshelf_arg((hotshelf_bytes){text->bytes, text->size});
}

/* Appends a keyword and the text to `args`, if the text is given. Returns the new count. */
size_t query_add_option(hotshelf_value *args, size_t count, const char *keyword,
                        const struct query_text *text);
