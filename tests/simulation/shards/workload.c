#include "simulation/shards/workload.h"

#include "engine/command/request_keys.h"
#include "simulation/shards/feed.h"
#include "simulation/shards/history.h"
#include "simulation/shards/patterns.h"

#define ASK_TICK_MS 10

static struct node *choose_node(struct run *run, const struct request *request)
{
    struct node *any = &run->nodes[run_below(run, run->node_count)];
    if (run->map->version == 0)
        return &run->nodes[CATALOG];
    if (request->command->route == ROUTE_CATALOG)
        return request->command->is_emergency ? any : &run->nodes[CATALOG];
    return run->workload.is_on && run_below(run, 16) == 0
               ? any
               : run_owner_of(run, request_key(request, 0));
}

static void begin(struct run *run, struct client *client, const char *text, enum judge judge)
{
    exchange_begin(run, &client->exchange, "%s", text);
    client->exchange.node = choose_node(run, &client->exchange.line.request);
    client->judge = judge;
    client->serial = 0;
}

static void begin_pattern(struct run *run, struct client *client, size_t pattern)
{
    g_autofree char *text = pattern_expand(run, pattern, &client->user);
    begin(run, client, text, pattern_at(pattern)->judge);
    client->pattern = pattern;
}

static void record(struct run *run, struct client *client)
{
    const struct exchange *exchange = &client->exchange;
    const struct request *request = &exchange->line.request;
    hotshelf_status status = exchange->status;
    if (status == HOTSHELF_MOVED || status == HOTSHELF_TRYAGAIN || status == HOTSHELF_CROSSSLOT ||
        status == HOTSHELF_CLUSTERDOWN)
        return;
    /* A frozen source still serves reads, and big work may end after its key has gone. */
    bool is_new_write = request->command->flags & COMMAND_WRITE && !exchange->wait.resumed;
    for (size_t i = 0; is_new_write && run->map->version > 0 && i < request_key_count(request); i++)
        EXPECT(run, run_owner_of(run, request_key(request, i)) == exchange->node,
               "shard %u takes writes for a slot which is another's: %s", exchange->node->number,
               exchange->text);
    client->serial = history_add(run, exchange, client->judge);
    if (client->pattern < PATTERNS_MAX)
        run->statistics->accepted[client->pattern] += status == HOTSHELF_OK;
}

static void remember(int64_t recent[RECENT], const hotshelf_value *number)
{
    if (number->type != HOTSHELF_INTEGER)
        return;
    memmove(recent + 1, recent, (RECENT - 1) * sizeof *recent);
    recent[0] = number->integer;
}

static void take_reply(struct run *run, struct client *client)
{
    struct exchange *exchange = &client->exchange;
    const char *name = exchange->line.request.command->name;
    history_acknowledge(run, client->serial);
    if (exchange->status || strstr(exchange->text, "gone"))
        return;
    run->workload.total_claims += strstr(exchange->text, "CLAIM total") != NULL;
    if (strcmp(name, "COUPON.CLAIM") == 0)
        remember(run->workload.grants[client->user],
                 answer_field(answer_decode(&exchange->answer), "id"));
    else if (strcmp(name, "TODO.SYNC.BEGIN") == 0)
        remember(run->workload.tickets[client->user],
                 answer_field(answer_decode(&exchange->answer), "ticket"));
}

static void step_client(struct run *run, struct client *client)
{
    if (exchange_step(run, &client->exchange))
        record(run, client);
    if (client->exchange.stage == EXCHANGE_REPLIED && client->serial) {
        take_reply(run, client);
        client->serial = 0;
    }
}

static bool is_busy(const struct client *client)
{
    return client->exchange.stage != EXCHANGE_IDLE && !exchange_is_over(&client->exchange);
}

static void run_on_first_node(struct run *run, size_t pattern)
{
    struct client *client = &run->workload.clients[0];
    begin_pattern(run, client, pattern);
    for (client->exchange.node = &run->nodes[CATALOG];;) {
        step_client(run, client);
        if (!is_busy(client))
            return;
        node_settle(run, client->exchange.node);
    }
}

void workload_prepare(struct run *run, uint32_t requests)
{
    for (size_t pattern = 0; pattern_at(pattern)->weight == 0; pattern++)
        run_on_first_node(run, pattern);
    for (; requests > 0; requests--)
        run_on_first_node(run, pattern_choose(run, false));
}

static bool is_doomed_user_busy(const struct workload *workload)
{
    for (const struct client *client = workload->clients; client < workload->clients + CLIENTS;
         client++)
        if (is_busy(client) && strstr(client->exchange.text, "gone"))
            return true;
    return false;
}

/* As net/sharding/forwarder.c does: on each shard, and all over again if the map has changed. */
static void step_erasure(struct run *run)
{
    struct workload *workload = &run->workload;
    struct exchange *exchange = &workload->erasure.exchange;
    if (!workload->erasure.is_on) {
        workload->erasure.is_on =
            workload->is_on && run_chance(run, 10) && !is_doomed_user_busy(workload);
        workload->erasure.next_node = 0;
        workload->erasure.map_version = run->map->version;
        return;
    }
    if (exchange->stage == EXCHANGE_IDLE) {
        exchange_begin(run, exchange, "USER.ERASE gone%u", workload->erased);
        exchange->node = &run->nodes[workload->erasure.next_node];
    }
    if (exchange_step(run, exchange))
        run_trace(run, "%u runs %s: %d", exchange->node->number, exchange->text, exchange->status);
    if (!exchange_is_over(exchange))
        return;
    workload->erasure.next_node += exchange->stage == EXCHANGE_REPLIED && !exchange->status;
    exchange_end(exchange);
    if (workload->erasure.next_node < run->node_count)
        return;
    workload->erasure.is_on = workload->erasure.map_version != run->map->version;
    workload->erasure.next_node = 0;
    workload->erasure.map_version = run->map->version;
    workload->erased += !workload->erasure.is_on;
    run->statistics->erasures += !workload->erasure.is_on;
}

void workload_step(struct run *run)
{
    struct workload *workload = &run->workload;
    for (struct client *client = workload->clients; client < workload->clients + CLIENTS;
         client++) {
        if (workload->is_on && !is_busy(client) && run_below(run, 2))
            begin_pattern(run, client,
                          pattern_choose(run, run_chance(run, run->odds.catalog_write)));
        step_client(run, client);
    }
    step_erasure(run);
    feed_step(run, &workload->feed);
}

bool workload_is_idle(const struct run *run)
{
    for (size_t i = 0; i < CLIENTS; i++)
        if (is_busy(&run->workload.clients[i]))
            return false;
    return !run->workload.erasure.is_on && run->workload.feed.stage == EXCHANGE_IDLE;
}

hotshelf_status workload_ask(struct run *run, const char *text)
{
    struct client *client = &run->workload.clients[0];
    begin(run, client, text, BY_MODEL);
    client->pattern = PATTERNS_MAX;
    while (is_busy(client))
        run_tick(run, ASK_TICK_MS);
    return client->exchange.status;
}

void workload_free(struct run *run)
{
    for (size_t i = 0; i < CLIENTS; i++)
        exchange_free(&run->workload.clients[i].exchange);
    exchange_free(&run->workload.erasure.exchange);
    exchange_free(&run->workload.feed);
}
