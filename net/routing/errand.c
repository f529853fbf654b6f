#include "net/routing/errand.h"

#define NAMES_SHARDS "INCOMPLETE it is safe to repeat this; these shards may lack it: "

struct errand *errand_create(enum errand_kind kind, const struct tenant *tenant, int64_t now_ms)
{
    struct errand *errand = g_new0(struct errand, 1);
    errand->references = 1;
    errand->kind = kind;
    errand->made_ms = now_ms;
    if (tenant) {
        bytes_copy(errand->tenant, tenant->name);
        errand->rights = tenant->rights;
    }
    return errand;
}

struct errand *errand_ref(struct errand *errand)
{
    errand->references++;
    return errand;
}

void errand_unref(struct errand *errand)
{
    if (!errand || --errand->references > 0)
        return;
    buffer_free(&errand->request);
    buffer_free(&errand->reply);
    g_free(errand);
}

void errand_reply_incomplete(struct reply *reply, const struct shard_map *map, uint64_t shards)
{
    struct buffer line = {0};
    buffer_printf(&line, NAMES_SHARDS);
    shard_map_name_each(map, shards, &line);
    buffer_append(&line, "", 1);
    reply_error(reply, line.failed ? "INCOMPLETE some shards may lack it" : line.data);
    buffer_free(&line);
}

bool errand_names_shards(const char *error)
{
    return g_str_has_prefix(error, NAMES_SHARDS);
}
