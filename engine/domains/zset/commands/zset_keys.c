/* The commands on whole keys: DEL, UNLINK, EXISTS, TYPE, RENAME, DBSIZE and the flushes. */
#include "engine/domains/zset/commands/zset_handlers.h"
#include "engine/domains/zset/tasks/key_delete.h"
#include "engine/domains/zset/tasks/set_store.h"
#include "engine/sharding/sharding.h"
#include "engine/tasks/future.h"

static const struct param key_column[] = {
    KEY_PARAM,
};

static const struct param keys_params[] = {
    {.name = "key",
     .type = PARAM_LIST,
     .min = 1,
     COLUMNS(key_column),
     .help = "Up to 10,000 keys."},
};

static bool exists(struct call *call, struct bytes key)
{
    struct zset zset;
    zset_open(&zset, call, key);
    return zset.count > 0;
}

static hotshelf_status delete_keys(struct call *call)
{
    int64_t deleted = 0;
    hotshelf_status status = HOTSHELF_OK;
    for (size_t i = 0; i < call->request->item_count && !status; i++) {
        reply_pace(call->reply, i);
        struct bytes key = request_item(call->request, i, 0).text;
        if (!(status = key_prepare_write(call, key, WRITE_KEY)) && exists(call, key)) {
            status = key_delete(call, key);
            deleted++;
        }
    }
    reply_integer(call->reply, deleted);
    return status;
}

const struct command key_del = {
    .name = "DEL",
    .opcode = 0x0420,
    .flags = ZSET_WRITE | COMMAND_MANY,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = -1},
    PARAMS(keys_params),
    .run = WRITER_ONLY(delete_keys),
    .help = "Deletes sorted sets, and replies how many there were.",
    .example = "DEL bonus",
};

const struct command key_unlink = {
    .name = "UNLINK",
    .opcode = 0x0421,
    .flags = ZSET_WRITE | COMMAND_MANY,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = -1},
    PARAMS(keys_params),
    .run = WRITER_ONLY(delete_keys),
    .help = "The same as DEL, which also frees in the background.",
    .example = "UNLINK total",
};

static hotshelf_status count_keys(struct call *call)
{
    int64_t found = 0;
    for (size_t i = 0; i < call->request->item_count && reply_pace(call->reply, i); i++)
        found += exists(call, request_item(call->request, i, 0).text);
    reply_integer(call->reply, found);
    return HOTSHELF_OK;
}

const struct command key_exists = {
    .name = "EXISTS",
    .opcode = 0x0422,
    .flags = ZSET_READ,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = -1},
    PARAMS(keys_params),
    .run = count_keys,
    .help = "Replies how many of the keys exist.",
    .example = "EXISTS scores bonus",
};

static const struct param type_params[] = {KEY_PARAM};

static hotshelf_status type(struct call *call)
{
    reply_status(call->reply, exists(call, call->request->args[KEY].text) ? "zset" : "none");
    return HOTSHELF_OK;
}

const struct command key_type = {
    .name = "TYPE",
    .opcode = 0x0423,
    .flags = ZSET_READ,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(type_params),
    .run = type,
    .probe = key_probe_request,
    .help = "Replies zset, or none.",
    .example = "TYPE scores",
};

enum { RENAME_TO = 1 };

static const struct param rename_params[] = {
    KEY_PARAM,
    [RENAME_TO] = {ZSET_NAME("newkey"),
                   .help = "Its new name. A set that has this name already is replaced."},
};

static hotshelf_status rename_key(struct call *call)
{
    struct key_renamed fact = {call->request->args[KEY].text, call->request->args[RENAME_TO].text};
    hotshelf_status status = key_prepare_write(call, fact.key, WRITE_MEMBERS);
    if (status || (status = key_prepare_write(call, fact.to, WRITE_MEMBERS)))
        return status;
    if (!exists(call, fact.key))
        return REFUSE(call, HOTSHELF_ERR, "no such key");
    if (!bytes_equal(fact.key, fact.to))
        status =
            writer_emit(call, exists(call, fact.to) ? HEAP_AMEND : HEAP_GROW, &key_renamed, &fact);
    return status ? status : reply_ok(call->reply);
}

const struct command key_rename = {
    .name = "RENAME",
    .opcode = 0x0424,
    .flags = ZSET_WRITE,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 2},
    PARAMS(rename_params),
    .run = WRITER_ONLY(rename_key),
    .help = "Moves a sorted set and its expiry to another key, in one step.",
    .example = "RENAME scores archive",
};

struct key_count {
    struct call *call;
    int64_t keys;
};

static void count_if_served(shm_ref record, void *context)
{
    struct key_count *count = context;
    struct call *call = count->call;
    struct zset_key copy;
    struct name_copy name;
    const struct zset_key *key = view_fetch(call->view, record, sizeof copy, &copy);
    count->keys += key->expires_ms > call->now_ms &&
                   shard_shows(call->view, call->root,
                               text_fetch_name(call->view, record, sizeof copy, &name));
}

static hotshelf_status count_among_copies(struct call *call)
{
    struct key_count count = {call};
    uint32_t cursor = 0;
    while ((cursor = index_scan(call->view, &call->root->zsets, cursor, count_if_served, &count)) &&
           !call->view->lapped && reply_yield(call->reply))
        continue;
    reply_integer(call->reply, count.keys);
    return HOTSHELF_OK;
}

static hotshelf_status dbsize(struct call *call)
{
    if (shard_has_copies(call->view, call->root))
        return count_among_copies(call);
    struct key_lists copy;
    const struct key_lists *lists =
        view_fetch(call->view, call->root->key_lists, sizeof copy, &copy);
    uint32_t expired = tree_rank(call->view, &lists->expiries.tree,
                                 &(struct tree_key){.score = call->now_ms + 1}, 0);
    reply_integer(call->reply, call->root->zsets.count - expired);
    return HOTSHELF_OK;
}

const struct command key_dbsize = {
    .name = "DBSIZE",
    .opcode = 0x0425,
    .flags = ZSET_READ,
    .route = ROUTE_LOCAL,
    .run = dbsize,
    .help = "Replies how many sorted sets there are.",
    .example = "DBSIZE",
};

static hotshelf_status flush(struct call *call)
{
    const struct request *request = call->request;
    if (request->item_count > 1 ||
        (request->item_count == 1 && !value_is_word(request->items, "ASYNC") &&
         !value_is_word(request->items, "SYNC")))
        return REFUSE(call, HOTSHELF_ERR, "syntax error");
    if (call->root->shard && shard_of(&call->writer->state)->move.stage != MOVE_NONE)
        return sharding_stall_for_move(call);
    if (set_store_is_running(call->writer))
        return future_await(call);
    if (key_lists_of(&call->writer->state)->tombstones.tree.count > 0)
        future_complete(call->writer, NULL); /* for the writes that wait for one */
    hotshelf_status status = call->root->zsets.count > 0
                                 ? writer_emit(call, HEAP_FREE, &keys_flushed, NULL)
                                 : HOTSHELF_OK;
    return status ? status : reply_ok(call->reply);
}

static const struct param flush_params[] = {
    {ZSET_REST("[ASYNC|SYNC]"),
     .help = "Either is accepted for Redis clients. The memory is always freed in the background.",
     .if_omitted = "no difference"},
};

const struct command key_flushdb = {
    .name = "FLUSHDB",
    .opcode = 0x0431,
    .flags = ZSET_WRITE | COMMAND_ADMIN,
    .route = ROUTE_LOCAL,
    PARAMS(flush_params),
    .run = WRITER_ONLY(flush),
    .help = "Deletes every sorted set, in one step. Todos, boards and coupons stay.",
    .example = "FLUSHDB",
};

const struct command key_flushall = {
    .name = "FLUSHALL",
    .opcode = 0x0432,
    .flags = ZSET_WRITE | COMMAND_ADMIN,
    .route = ROUTE_LOCAL,
    PARAMS(flush_params),
    .run = WRITER_ONLY(flush),
    .help = "The same as FLUSHDB.",
    .example = "FLUSHALL ASYNC",
};
