#include "net/failover/sentinel_commands.h"

#include "net/failover/membership.h"
#include "net/protocol/opcodes.h"
#include "net/replication/replication.h"
#include "net/server/pubsub.h"
#include "net/server/server.h"
#include "net/server/session_call.h"

#include <glib.h>
#include <inttypes.h>

/* Null without etcd. */
static const struct membership *membership_of(const struct call *call)
{
    return replication_membership(server_replication(call_server(call)));
}

static hotshelf_status refuse_without_etcd(struct call *call)
{
    return REFUSE(call, HOTSHELF_ERR, "unknown command '%s', except on a node started with --etcd",
                  call->request->command->name);
}

/* Sentinel gives every number as text. */
static void reply_field_number(struct reply *reply, const char *key, uint64_t number)
{
    reply_field_word(reply, key, decimal_text((hotshelf_decimal){(int64_t)number, 0}).text);
}

/* Begins a map, to which the caller adds `more` fields. */
static void reply_node(struct reply *reply, const char *name, const struct member *member,
                       const char *flags, size_t more)
{
    char id[41];
    g_snprintf(id, sizeof id, "%040" PRIx64, member->node);
    reply_map(reply, 5 + more);
    reply_field_word(reply, "name", name ? name : address_text(&member->address).text);
    reply_field_word(reply, "ip", member->address.host);
    reply_field_number(reply, "port", member->address.port);
    reply_field_word(reply, "runid", id);
    reply_field_word(reply, "flags", flags);
}

static size_t count_except(const struct topology *topology, const struct address *address)
{
    return topology->member_count - (topology_find(topology, address) != NULL);
}

static const struct address *own_address(const struct membership *membership)
{
    return &membership->to_etcd.self.address;
}

/* A node that has lost sight of the leader says that it is down, and a client asks the next. */
static void reply_master(struct reply *reply, const struct membership *membership)
{
    const struct cluster_news *etcd = &membership->from_etcd;
    struct topology topology = membership_topology(membership);
    reply_node(reply, membership->mailbox->name,
               &(struct member){etcd->record.leader, topology.leader},
               topology.is_leader_up ? "master" : "master,s_down,o_down", 5);
    reply_field_word(reply, "role-reported", "master");
    reply_field_number(reply, "config-epoch", etcd->record.epoch);
    reply_field_number(reply, "num-slaves", count_except(&topology, &topology.leader));
    reply_field_number(reply, "num-other-sentinels",
                       count_except(&topology, own_address(membership)));
    reply_field_number(reply, "quorum", 1);
}

static void reply_address(struct reply *reply, const struct membership *membership)
{
    const struct member *leader = membership_live_leader(membership);
    if (!leader) {
        reply_null_list(reply);
        return;
    }
    reply_list(reply, 2);
    reply_word(reply, leader->address.host);
    reply_word(reply, decimal_text((hotshelf_decimal){leader->address.port, 0}).text);
}

static bool is_in_touch(const struct membership *membership)
{
    const struct cluster_news *etcd = &membership->from_etcd;
    return membership_live_leader(membership) ||
           (etcd->member_count > 0 &&
            server_now_ms(membership->server) - etcd->read_ms <= etcd->lease_ms);
}

/* A node that is out of touch refuses, since only an error makes every client ask the next. */
static hotshelf_status reply_replicas(struct call *call, const struct membership *membership)
{
    if (!is_in_touch(membership))
        return REFUSE(call, HOTSHELF_ERR,
                      "this node is out of touch with etcd and the leader; ask another");
    struct topology topology = membership_topology(membership);
    struct reply *reply = call->reply;
    reply_list(reply, count_except(&topology, &topology.leader));
    for (size_t i = 0; i < topology.member_count; i++) {
        const struct member *member = &topology.members[i];
        if (address_equal(&member->address, &topology.leader))
            continue;
        reply_node(reply, NULL, member, member->is_healthy ? "slave" : "slave,s_down", 4);
        reply_field_word(reply, "role-reported", "slave");
        reply_field_word(reply, "master-link-status",
                         topology.is_leader_up && member->is_healthy ? "ok" : "err");
        reply_field_word(reply, "master-host", topology.leader.port ? topology.leader.host : "?");
        reply_field_number(reply, "master-port", topology.leader.port);
    }
    return HOTSHELF_OK;
}

static void reply_sentinels(struct reply *reply, const struct membership *membership)
{
    struct topology topology = membership_topology(membership);
    reply_list(reply, count_except(&topology, own_address(membership)));
    for (size_t i = 0; i < topology.member_count; i++)
        if (!address_equal(&topology.members[i].address, own_address(membership)))
            reply_node(reply, NULL, &topology.members[i], "sentinel", 0);
}

static hotshelf_status sentinel(struct call *call)
{
    const struct membership *membership = membership_of(call);
    if (!membership)
        return refuse_without_etcd(call);
    struct bytes verb = call_word(call, 0);
    size_t count = call->request->item_count;
    if (count == 1 && is_word(verb, "MASTERS")) {
        reply_list(call->reply, membership->leader.port ? 1 : 0);
        if (membership->leader.port)
            reply_master(call->reply, membership);
        return HOTSHELF_OK;
    }
    bool asks_address = is_word(verb, "GET-MASTER-ADDR-BY-NAME");
    bool asks_replicas = is_word(verb, "REPLICAS") || is_word(verb, "SLAVES");
    if (count != 2 ||
        !(asks_address || asks_replicas || is_word(verb, "MASTER") || is_word(verb, "SENTINELS")))
        return call_refuse_subcommand(call);
    bool is_ours = bytes_equal(call_word(call, 1), bytes_of(membership->mailbox->name));
    if (asks_address && !is_ours)
        reply_null_list(call->reply);
    else if (asks_address)
        reply_address(call->reply, membership);
    else if (is_ours && asks_replicas)
        return reply_replicas(call, membership);
    else if (is_ours && is_word(verb, "SENTINELS"))
        reply_sentinels(call->reply, membership);
    else if (is_ours && membership->leader.port)
        reply_master(call->reply, membership);
    else
        return REFUSE(call, HOTSHELF_ERR, "No such master with that name");
    return HOTSHELF_OK;
}

static const struct param sentinel_params[] = {
    {WORDS(1), .help =
                   "`MASTERS` replies a list that describes the leader. The others take the name "
                   "given to `--cluster`: `MASTER name` describes the leader, "
                   "`GET-MASTER-ADDR-BY-NAME name` replies its host and port, `REPLICAS name` (or "
                   "`SLAVES name`) describes the followers, and `SENTINELS name` the other nodes."},
};

const struct command sentinel_command = {
    .name = "SENTINEL",
    .opcode = OPCODE_SENTINEL,
    .flags = CONNECTION_FLAGS,
    .route = ROUTE_LOCAL,
    PARAMS(sentinel_params),
    .run = sentinel,
    .help = "MASTERS; or with the cluster's name MASTER, "
            "GET-MASTER-ADDR-BY-NAME, REPLICAS or SENTINELS.",
    .example = "SENTINEL GET-MASTER-ADDR-BY-NAME shop",
};

static hotshelf_status subscribe(struct call *call)
{
    return membership_of(call) ? pubsub_subscribe(call, SUBSCRIPTION_CHANNEL)
                               : refuse_without_etcd(call);
}

static const struct param subscribe_params[] = {
    {WORDS(1), .help = "The names of the channels."},
};

const struct command sentinel_subscribe = {
    .name = "SUBSCRIBE",
    .opcode = OPCODE_SUBSCRIBE,
    .flags = CONNECTION_FLAGS | COMMAND_NO_MULTI,
    .route = ROUTE_LOCAL,
    PARAMS(subscribe_params),
    .run = subscribe,
    .help = "Listens on channels. Only Sentinel's, such as +switch-master, have messages.",
    .example = "SUBSCRIBE +switch-master",
};

static hotshelf_status psubscribe(struct call *call)
{
    return membership_of(call) ? pubsub_subscribe(call, SUBSCRIPTION_PATTERN)
                               : refuse_without_etcd(call);
}

static const struct param psubscribe_params[] = {
    {WORDS(1), .help = "Glob patterns for the names of channels."},
};

const struct command sentinel_psubscribe = {
    .name = "PSUBSCRIBE",
    .opcode = OPCODE_PSUBSCRIBE,
    .flags = CONNECTION_FLAGS | COMMAND_NO_MULTI,
    .route = ROUTE_LOCAL,
    PARAMS(psubscribe_params),
    .run = psubscribe,
    .help = "Listens on the channels that match patterns.",
    .example = "PSUBSCRIBE *sdown",
};

static hotshelf_status unsubscribe(struct call *call)
{
    return membership_of(call) ? pubsub_unsubscribe(call, SUBSCRIPTION_CHANNEL)
                               : refuse_without_etcd(call);
}

static const struct param unsubscribe_params[] = {
    {WORDS(0), .help = "The names of the channels.", .if_omitted = "all channels"},
};

const struct command sentinel_unsubscribe = {
    .name = "UNSUBSCRIBE",
    .opcode = OPCODE_UNSUBSCRIBE,
    .flags = CONNECTION_FLAGS | COMMAND_NO_MULTI,
    .route = ROUTE_LOCAL,
    PARAMS(unsubscribe_params),
    .run = unsubscribe,
    .help = "Stops listening on channels, or on all.",
    .example = "UNSUBSCRIBE +switch-master",
};

static hotshelf_status punsubscribe(struct call *call)
{
    return membership_of(call) ? pubsub_unsubscribe(call, SUBSCRIPTION_PATTERN)
                               : refuse_without_etcd(call);
}

static const struct param punsubscribe_params[] = {
    {WORDS(0), .help = "The patterns, as PSUBSCRIBE was given them.", .if_omitted = "all patterns"},
};

const struct command sentinel_punsubscribe = {
    .name = "PUNSUBSCRIBE",
    .opcode = OPCODE_PUNSUBSCRIBE,
    .flags = CONNECTION_FLAGS | COMMAND_NO_MULTI,
    .route = ROUTE_LOCAL,
    PARAMS(punsubscribe_params),
    .run = punsubscribe,
    .help = "Stops listening by patterns, or by all.",
    .example = "PUNSUBSCRIBE *sdown",
};
