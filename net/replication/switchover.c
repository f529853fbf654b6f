#include "net/replication/switchover.h"

#include "engine/runtime/replica.h"
#include "net/server/connection_commands.h"
#include "net/server/blocking.h"

#define TIMEOUT_DEFAULT_MS 5000
#define TIMEOUT_MAX_MS 600000
#define HANDING_MAX_MS 5000

static struct session *find_asker(struct server *server)
{
    struct queue_link *link;
    TAILQ_FOREACH (link, &server->watching, entry)
        if (SESSION_OF(link, in_watching)->id == server->replication.switchover.session_id)
            return SESSION_OF(link, in_watching);
    TAILQ_FOREACH (link, &server->ready, entry)
        if (SESSION_OF(link, in_ready)->id == server->replication.switchover.session_id)
            return SESSION_OF(link, in_ready);
    return NULL;
}

/* With a problem, it has failed. */
static void end(struct server *server, const char *problem)
{
    struct switchover *switchover = &server->replication.switchover;
    switchover->stage = SWITCHOVER_NONE;
    switchover->status = problem ? refusal_set(&switchover->refusal, HOTSHELF_ERR, "%s %s",
                                               address_text(&switchover->address).text, problem)
                                 : HOTSHELF_OK;
    struct session *asker = find_asker(server);
    if (asker)
        waiting_stop_watching(asker);
}

static int drain(struct server *server, struct failure *failure)
{
    struct replication *replication = &server->replication;
    struct switchover *switchover = &replication->switchover;
    const struct engine *engine = server->engine;
    const struct follower *successor =
        followers_find(&replication->followers, switchover->successor);
    if (!replication_leads(server) || server->stop_by_ms != UNSET) {
        end(server, "was not asked to take over, as this node has stopped leading");
    } else if (!membership_can_resign(server)) {
        end(server, "was not asked to take over, as etcd cannot store that: see cluster_error in "
                    "INFO. This node goes on leading");
    } else if (successor && successor->synced == engine_log_end(engine)->last.number &&
               engine_is_settled(engine) && !engine_awaits_others(engine) &&
               !engine_owes_id_skip(engine)) {
        struct address relay = successor->address;
        relay.port = successor->relay_port;
        switchover->stage = SWITCHOVER_HANDING;
        switchover->until_ms = server->now_ms + HANDING_MAX_MS;
        if (server->options.replication.mailbox)
            membership_resign(server, switchover->successor);
        int error = replication_follow(server, &relay, find_asker(server), failure);
        replication->upstream.client_port = switchover->address.port;
        return error;
    } else if (server->now_ms >= switchover->until_ms) {
        end(server, "has not caught up in time; this node goes on leading");
    }
    return 0;
}

int switchover_advance(struct server *server, struct failure *failure)
{
    const struct replication *replication = &server->replication;
    const struct switchover *switchover = &replication->switchover;
    if (switchover->stage == SWITCHOVER_DRAINING)
        return drain(server, failure);
    if (switchover->stage == SWITCHOVER_NONE)
        return 0;
    if (replication->upstream.stage == UPSTREAM_FLOWING)
        end(server, NULL);
    else if (replication->role != ROLE_FOLLOWER)
        end(server, "has not taken over; this node leads again");
    else if (server->now_ms >= switchover->until_ms)
        end(server, "was asked to take over, but this node cannot follow it yet: see INFO on both");
    return 0;
}

uint64_t switchover_successor(const struct server *server)
{
    const struct switchover *switchover = &server->replication.switchover;
    bool is_by_relay =
        switchover->stage == SWITCHOVER_HANDING && !server->options.replication.mailbox;
    return is_by_relay ? switchover->successor : 0;
}

enum { TO_HOST, TO_PORT, TIMEOUT };

static const struct param params[] = {
    [TO_HOST] = {"TO", "host", PARAM_NAME},
    [TO_PORT] = {NULL, "port", PARAM_INTEGER, .follows = true, .min = 1, .max = UINT16_MAX},
    [TIMEOUT] = {"TIMEOUT", "milliseconds", PARAM_INTEGER, .fallback = TIMEOUT_DEFAULT_MS, .min = 1,
                 .max = TIMEOUT_MAX_MS},
};

static bool is_named(const struct follower *follower, const struct request *request)
{
    int64_t port = request->args[TO_PORT].number;
    return bytes_equal(bytes_of(follower->address.host), request->args[TO_HOST].text) &&
           (port == follower->address.port || port == follower->relay_port);
}

static const struct follower *choose_successor(const struct server *server,
                                               const struct request *request)
{
    const struct follower *best = NULL;
    for (size_t i = 0; i < WIRE_FOLLOWERS_MAX; i++) {
        const struct follower *follower = &server->replication.followers.each[i];
        if (follower_is_healthy(server, follower) && follower->relay_port &&
            (!request_has(request, TO_HOST) || is_named(follower, request)) &&
            (!best || follower->synced > best->synced))
            best = follower;
    }
    return best;
}

static hotshelf_status begin(struct call *call, struct session *session)
{
    struct server *server = session->server;
    struct switchover *switchover = &server->replication.switchover;
    if (!replication_leads(server))
        return refusals_explain(server, COMMAND_WRITE, call->refusal);
    if (switchover->stage != SWITCHOVER_NONE)
        return REFUSE(call, HOTSHELF_ERR, "FAILOVER already in progress");
    if (server->options.tenants && !server->options.replication.tenant)
        return REFUSE(call, HOTSHELF_ERR, "this node could not follow: it has no --follow-as");
    const struct follower *successor = choose_successor(server, call->request);
    if (!successor)
        return REFUSE(call, HOTSHELF_ERR, "no %sfollower is connected and has a --relay-port",
                      request_has(call->request, TO_HOST) ? "such " : "");
    *switchover =
        (struct switchover){SWITCHOVER_DRAINING, successor->node, successor->address,
                            server->now_ms + call->request->args[TIMEOUT].number, session->id};
    engine_take_writes(server->engine, false);
    return HOTSHELF_OK;
}

static hotshelf_status failover(struct call *call)
{
    struct session *session = connection_session(call);
    const struct switchover *switchover = &session->server->replication.switchover;
    struct wait *wait = call->request->wait;
    hotshelf_status status = wait->resumed ? HOTSHELF_OK : begin(call, session);
    if (status)
        return status;
    if (switchover->stage != SWITCHOVER_NONE) {
        wait->most_ms = UNSET;
        return command_wait(call);
    }
    *call->refusal = switchover->refusal;
    return switchover->status ? switchover->status : reply_ok(call->reply);
}

const struct command switchover_failover = {
    .name = "FAILOVER",
    .opcode = 0x0014,
    .flags = CONNECTION_FLAGS | COMMAND_ADMIN | COMMAND_NO_MULTI,
    .route = ROUTE_LOCAL,
    PARAMS(params),
    .run = failover,
    .help = "Hands the lead to a follower, losing nothing, and replies once this node follows it.",
};
