#include "net/client/shards/cluster_totals.h"

#include "net/client/calls.h"
#include "net/client/typed.h"
#include "net/protocol/opcodes.h"

#include <errno.h>

/* A cursor is a shard's own, under the shard's number, under a part of the layout's digest. */
#define CURSOR_SHARD_SHIFT 32
#define CURSOR_DIGEST_SHIFT 39
#define CURSOR_SHARD_MASK 0x7f
#define CURSOR_DIGEST_BITS 24

struct parts {
    hotshelf_items lists[SHARDS_MAX]; /* what is left of each, for replies that are lists */
    const hotshelf_value *values[SHARDS_MAX];
    size_t count;
};

static uint64_t mix(uint64_t digest, int64_t number)
{
    digest = (digest ^ (uint64_t)number) * UINT64_C(0x9e3779b97f4a7c15);
    return digest ^ digest >> 29;
}

static int refuse_moving(struct router *router)
{
    return handle_refuse(router->handle, HOTSHELF_TRYAGAIN,
                         "slots keep moving between shards, so their parts do not add up");
}

/* Copies are of different instants, so two may have one slot while none has another. */
static int read_remote_layout(struct router *router, uint64_t *digest)
{
    struct slot_set all = {0};
    int64_t slots = 0;
    for (size_t i = 0; i < router->map.count; i++) {
        if (router->map.shards[i].slot_count == 0)
            continue;
        const hotshelf_value *own;
        int result =
            router_call(router, i, "CLUSTER", (hotshelf_value[]){typed_word("MYSLOTS")}, 1, &own);
        if (result)
            return result;
        hotshelf_items ends = typed_list(hotshelf_field(own, "slots"));
        for (size_t at = 0; at + 1 < ends.count; at += 2) {
            int64_t first = typed_integer(&ends.items[at]);
            int64_t last = typed_integer(&ends.items[at + 1]);
            if (first < 0 || last < first || last >= HASH_SLOTS)
                return fail(&router->handle->failure, -EPROTO,
                            "a node gave slots of the wrong form");
            slot_set_put(&all, (struct slot_range){(uint16_t)first, (uint16_t)last}, true);
            slots += last - first + 1;
        }
        const struct nodes *nodes = router->members[i]->nodes;
        uint64_t part = mix(1, typed_integer(hotshelf_field(own, "version")));
        struct address_text node = address_text(&nodes->each[nodes->leader]);
        for (const char *at = node.text; *at; at++)
            part = mix(part, *at); /* a cursor holds for one node only */
        *digest += part;
    }
    return slots == HASH_SLOTS && slot_set_count(&all, ALL_SLOTS) == HASH_SLOTS
               ? 0
               : refuse_moving(router);
}

/* Gives a digest that changes whenever a slot moves, or a shard gets another leader. */
static int read_layout(struct router *router, uint64_t *digest)
{
    int64_t slots = 0;
    *digest = 0;
    if (router->map.count == 0)
        return router_refuse_unmapped(router);
    if (router->map.is_remote)
        return read_remote_layout(router, digest);
    for (size_t i = 0; i < router->map.count; i++) {
        if (router->map.shards[i].slot_count == 0)
            continue;
        const hotshelf_value *info;
        int result = router_call(router, i, "SHARD.INFO", NULL, 0, &info);
        if (result)
            return result;
        /* Only then can two shards serve a slot, and so hide that none serves another. */
        if (is_word(typed_text(hotshelf_field(hotshelf_field(info, "move"), "stage")), "frozen"))
            return refuse_moving(router);
        int64_t own = typed_integer(hotshelf_field(info, "slots"));
        uint64_t part = mix(mix(1, router->map.shards[i].number), own);
        part = mix(part, (int64_t)router->members[i]->nodes->epoch);
        *digest +=
            mix(part, typed_integer(hotshelf_field(hotshelf_field(info, "last_move"), "id")));
        slots += own;
    }
    return slots == HASH_SLOTS ? 0 : refuse_moving(router);
}

static void add_numbers(struct parts *parts, struct reply *reply)
{
    int64_t sum = 0;
    for (size_t i = 0; i < parts->count; i++)
        sum += typed_integer(parts->values[i]);
    reply_integer(reply, sum);
}

static size_t count_items(const struct parts *parts)
{
    size_t count = 0;
    for (size_t i = 0; i < parts->count; i++)
        count += parts->lists[i].count;
    return count;
}

static void join_lists(struct parts *parts, struct reply *reply)
{
    reply_list(reply, count_items(parts));
    for (size_t i = 0; i < parts->count; i++)
        for (size_t at = 0; at < parts->lists[i].count; at++)
            routed_put_value(reply, &parts->lists[i].items[at]);
}

/* An item is a name, or a map that has one under `key`. */
static struct bytes name_of(const hotshelf_value *item, const char *key)
{
    return typed_text(item->type == HOTSHELF_MAP ? hotshelf_field(item, key) : item);
}

static int compare_names(const hotshelf_value *a, const hotshelf_value *b, const char *key)
{
    return bytes_compare(name_of(a, key), name_of(b, key));
}

static const hotshelf_value *take_first(hotshelf_items *list)
{
    list->count--;
    return list->items++;
}

static void merge_boards(struct parts *parts, size_t limit, struct reply *reply)
{
    size_t count = MIN(count_items(parts), limit);
    reply_list(reply, count);
    for (; count > 0; count--) {
        hotshelf_items *least = parts->lists;
        for (hotshelf_items *list = parts->lists; list < parts->lists + parts->count; list++)
            if (list->count > 0 &&
                (least->count == 0 || compare_names(list->items, least->items, "board") < 0))
                least = list;
        routed_put_value(reply, take_first(least));
    }
}

/* A kind that is being defined or dropped may be missing from some of the lists. */
static int64_t count_open(struct parts *parts, const hotshelf_value *kind)
{
    int64_t open = 0;
    for (hotshelf_items *list = parts->lists; list < parts->lists + parts->count; list++) {
        while (list->count > 0 && compare_names(list->items, kind, "kind") < 0)
            take_first(list);
        if (list->count > 0 && compare_names(list->items, kind, "kind") == 0)
            open += typed_integer(hotshelf_field(list->items, "open"));
    }
    return open;
}

static void merge_kinds(struct parts *parts, struct reply *reply)
{
    hotshelf_items kinds = parts->lists[0];
    reply_list(reply, kinds.count);
    for (const hotshelf_value *kind = kinds.items; kind < kinds.items + kinds.count; kind++) {
        size_t pairs = kind->type == HOTSHELF_MAP ? kind->list.count : 0;
        reply_map(reply, pairs);
        for (size_t i = 0; i < pairs; i++) {
            const hotshelf_value *pair = &kind->list.items[2 * i];
            routed_put_value(reply, pair);
            if (is_word(typed_text(pair), "open"))
                reply_integer(reply, count_open(parts, kind));
            else
                routed_put_value(reply, pair + 1);
        }
    }
}

static size_t limit_of(struct router *router, const struct routed_request *request)
{
    struct request bound;
    if (call_bind(router->handle, request->command, request->args, request->count, &bound,
                  &(struct refusal){0}))
        return SIZE_MAX;
    for (size_t i = 0; i < request->command->param_count; i++)
        if (strcmp(request->command->params[i].keyword, "LIMIT") == 0)
            return (size_t)bound.args[i].number;
    return SIZE_MAX;
}

static void combine(struct router *router, struct routed_request *request, struct parts *parts)
{
    struct reply reply = routed_request_reply(request);
    if (strcmp(request->name, "DBSIZE") == 0)
        add_numbers(parts, &reply);
    else if (strcmp(request->name, "KEYS") == 0)
        join_lists(parts, &reply);
    else if (strcmp(request->name, "BOARD.LIST") == 0 || strcmp(request->name, "BOARD.NAMES") == 0)
        merge_boards(parts, limit_of(router, request), &reply);
    else if (strcmp(request->name, "TODO.KINDS") == 0)
        merge_kinds(parts, &reply);
    else
        reply_ok(&reply);
}

/* How far a flush has come. */
struct effects {
    bool has_some, is_unknown;
};

static int ask_all(struct router *router, struct routed_request *request, struct effects *effects)
{
    uint64_t before;
    int result = read_layout(router, &before);
    bool writes = routed_request_may_write(request);
    struct parts parts = {0};
    for (size_t i = 0; i < router->map.count && result == 0; i++) {
        if (router->map.shards[i].slot_count == 0 ||
            (result = router_send(router, i, request->name, request->args, request->count)))
            continue;
        struct member_reply reply;
        result = router_receive(router, i, &reply);
        router->has_written[i] |= writes;
        effects->has_some |= writes && result == 0;
        effects->is_unknown |= writes && result < 0;
        parts.values[parts.count] = reply.value;
        parts.lists[parts.count++] = typed_list(reply.value);
    }
    if (result)
        return result;
    combine(router, request, &parts);
    uint64_t after;
    result = read_layout(router, &after);
    return result == 0 && after != before ? refuse_moving(router) : result;
}

static int64_t cursor_at(uint64_t digest, int64_t shard_number, int64_t own)
{
    return (int64_t)(digest << CURSOR_DIGEST_SHIFT) | shard_number << CURSOR_SHARD_SHIFT | own;
}

/* Never zero, and so neither is a cursor that has it. */
static int read_short_layout(struct router *router, uint64_t *digest)
{
    int result = read_layout(router, digest);
    *digest = *digest % ((UINT64_C(1) << CURSOR_DIGEST_BITS) - 1) + 1;
    return result;
}

/* The shard with slots that has the lowest number from `number` on, or NO_SHARD. */
static size_t shard_from(const struct slot_map *map, int64_t number)
{
    size_t found = NO_SHARD;
    for (size_t i = 0; i < map->count; i++)
        if (map->shards[i].slot_count > 0 && map->shards[i].number >= number &&
            (found == NO_SHARD || map->shards[i].number < map->shards[found].number))
            found = i;
    return found;
}

static void reply_page(struct routed_request *request, int64_t cursor, const hotshelf_value *keys)
{
    struct reply reply = routed_request_reply(request);
    reply_list(&reply, 2);
    reply_word(&reply, decimal_text((hotshelf_decimal){cursor, 0}).text);
    routed_put_value(&reply, keys ? keys : &(hotshelf_value){HOTSHELF_LIST});
}

/*
 * Goes through the shards in turn. If the layout is another after one of them, a key may have moved
 * past the cursor, so it starts over: SCAN may give a key twice, but must not miss one.
 */
static int scan(struct router *router, struct routed_request *request, int64_t cursor)
{
    int64_t number = cursor >> CURSOR_SHARD_SHIFT & CURSOR_SHARD_MASK;
    int64_t within = cursor & UINT32_MAX;
    uint64_t digest = (uint64_t)cursor >> CURSOR_DIGEST_SHIFT;
    size_t member = shard_from(&router->map, number);
    int result;
    if (within == 0 || member == NO_SHARD || router->map.shards[member].number != number) {
        uint64_t before = digest;
        if ((result = read_short_layout(router, &digest)))
            return result;
        member = shard_from(&router->map, digest == before ? number : 0);
        within = digest == before ? within : 0;
    }
    if (member == NO_SHARD) {
        reply_page(request, 0, NULL);
        return 0;
    }
    request->args[0] = hotshelf_arg_integer(within);
    const hotshelf_value *page;
    if ((result = router_call(router, member, "SCAN", request->args, request->count, &page)))
        return result;
    int64_t own;
    if (typed_list(page).count != 2 || !parse_integer(typed_text(page->list.items), &own) ||
        own < 0 || own > UINT32_MAX)
        return fail(&router->handle->failure, -EPROTO, "SCAN gave a reply of the wrong form");
    reply_page(request, cursor_at(digest, router->map.shards[member].number + (own == 0), own),
               &page->list.items[1]);
    return 0;
}

/* Replies the fewest followers that any shard with a write since the last WAIT has. */
static int wait_for_followers(struct router *router, struct routed_request *request)
{
    bool has_any = memchr(router->has_written, true, sizeof router->has_written);
    int64_t fewest = INT64_MAX;
    int result = 0;
    for (size_t i = 0, home = router->home; i < MEMBERS && result == 0; i++) {
        const hotshelf_value *reply;
        if ((has_any ? router->has_written[i] : i == home) &&
            (result = router_call(router, i, "WAIT", request->args, request->count, &reply)) == 0)
            fewest = MIN(fewest, typed_integer(reply));
    }
    /* A WAIT that fell short may be repeated. One that has lost its connection cannot do better. */
    int64_t wanted = 0;
    if (result < 0 || (result == 0 && value_integer(request->args, &wanted) && fewest >= wanted))
        memset(router->has_written, 0, sizeof router->has_written);
    struct reply reply = routed_request_reply(request);
    reply_integer(&reply, fewest);
    return result;
}

static int run_until_steady(struct router *router, struct routed_request *request)
{
    bool is_scan = strcmp(request->name, "SCAN") == 0;
    int64_t cursor = 0;
    if (is_scan && (request->count == 0 || !value_integer(request->args, &cursor) || cursor < 0))
        return handle_refuse(router->handle, HOTSHELF_ERR, "invalid cursor");
    struct effects effects = {0};
    struct retries retries = {0};
    int result;
    do
        result = is_scan ? scan(router, request, cursor) : ask_all(router, request, &effects);
    while (router_may_pass(result) && !effects.is_unknown && router_try_again(router, &retries));
    if (result <= 0 || !effects.has_some)
        return result;
    struct failure cause = router->handle->failure;
    return fail(&router->handle->failure, HOTSHELF_INCOMPLETE,
                "INCOMPLETE only some shards are known to be flushed: %s", cause.text);
}

void cluster_totals_run(struct router *router, struct routed_request *request)
{
    int result = request->command->opcode == OPCODE_WAIT ? wait_for_followers(router, request)
                                                         : run_until_steady(router, request);
    if (result)
        routed_request_fail(request, result, router->handle->failure.text);
    routed_request_give_up(request);
}
