#include "net/failover/sentinel.h"

#include "net/server/pubsub.h"
#include "net/server/connection_commands.h"

#include <glib.h>
#include <inttypes.h>

hotshelf_status sentinel_require_cluster(struct call *call)
{
    if (connection_session(call)->server->options.replication.mailbox)
        return HOTSHELF_OK;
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

static const struct member *find_member(const struct topology *topology,
                                        const struct address *address)
{
    for (size_t i = 0; i < topology->member_count; i++)
        if (address_equal(&topology->members[i].address, address))
            return &topology->members[i];
    return NULL;
}

/* A node's entry in etcd outlives it by a lease, so a blank successor may share its address. */
static struct topology topology_of(const struct server *server)
{
    const struct membership *membership = &server->replication.membership;
    struct topology topology = {membership->leader, membership_live_leader(server) != NULL};
    for (size_t i = 0; i < membership->news.member_count; i++) {
        const struct member *member = &membership->news.members[i];
        const struct member *twin = find_member(&topology, &member->address);
        if (twin)
            topology.members[twin - topology.members].is_healthy &= member->is_healthy;
        else
            topology.members[topology.member_count++] = *member;
    }
    return topology;
}

static size_t count_except(const struct topology *topology, const struct address *address)
{
    return topology->member_count - (find_member(topology, address) != NULL);
}

static const struct address *own_address(const struct server *server)
{
    return &server->replication.membership.wish.self.address;
}

/* A node that has lost sight of the leader says that it is down, and a client asks the next. */
static void reply_master(struct reply *reply, const struct server *server)
{
    const struct membership *membership = &server->replication.membership;
    const struct cluster_news *news = &membership->news;
    struct topology topology = topology_of(server);
    reply_node(reply, server->options.replication.mailbox->name,
               &(struct member){news->record.leader, topology.leader},
               topology.is_leader_up ? "master" : "master,s_down,o_down", 5);
    reply_field_word(reply, "role-reported", "master");
    reply_field_number(reply, "config-epoch", news->record.epoch);
    reply_field_number(reply, "num-slaves", count_except(&topology, &topology.leader));
    reply_field_number(reply, "num-other-sentinels", count_except(&topology, own_address(server)));
    reply_field_number(reply, "quorum", 1);
}

static void reply_address(struct reply *reply, const struct server *server)
{
    const struct member *leader = membership_live_leader(server);
    if (!leader) {
        reply_null_list(reply);
        return;
    }
    reply_list(reply, 2);
    reply_word(reply, leader->address.host);
    reply_word(reply, decimal_text((hotshelf_decimal){leader->address.port, 0}).text);
}

static bool is_in_touch(const struct server *server)
{
    const struct cluster_news *news = &server->replication.membership.news;
    return membership_live_leader(server) ||
           (news->member_count > 0 && server->now_ms - news->read_ms <= news->lease_ms);
}

/* A node that is out of touch refuses, since only an error makes every client ask the next. */
static hotshelf_status reply_replicas(struct call *call, const struct server *server)
{
    if (!is_in_touch(server))
        return REFUSE(call, HOTSHELF_ERR,
                      "this node is out of touch with etcd and the leader; ask another");
    struct topology topology = topology_of(server);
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

static void reply_sentinels(struct reply *reply, const struct server *server)
{
    struct topology topology = topology_of(server);
    reply_list(reply, count_except(&topology, own_address(server)));
    for (size_t i = 0; i < topology.member_count; i++)
        if (!address_equal(&topology.members[i].address, own_address(server)))
            reply_node(reply, NULL, &topology.members[i], "sentinel", 0);
}

static hotshelf_status sentinel(struct call *call)
{
    if (sentinel_require_cluster(call))
        return HOTSHELF_ERR;
    const struct server *server = connection_session(call)->server;
    const struct membership *membership = &server->replication.membership;
    struct bytes verb = connection_word(call, 0);
    size_t count = call->request->item_count;
    if (count == 1 && is_word(verb, "MASTERS")) {
        reply_list(call->reply, membership->leader.port ? 1 : 0);
        if (membership->leader.port)
            reply_master(call->reply, server);
        return HOTSHELF_OK;
    }
    bool asks_address = is_word(verb, "GET-MASTER-ADDR-BY-NAME");
    bool asks_replicas = is_word(verb, "REPLICAS") || is_word(verb, "SLAVES");
    if (count != 2 ||
        !(asks_address || asks_replicas || is_word(verb, "MASTER") || is_word(verb, "SENTINELS")))
        return connection_refuse_subcommand(call);
    bool is_ours =
        bytes_equal(connection_word(call, 1), bytes_of(server->options.replication.mailbox->name));
    if (asks_address && !is_ours)
        reply_null_list(call->reply);
    else if (asks_address)
        reply_address(call->reply, server);
    else if (is_ours && asks_replicas)
        return reply_replicas(call, server);
    else if (is_ours && is_word(verb, "SENTINELS"))
        reply_sentinels(call->reply, server);
    else if (is_ours && membership->leader.port)
        reply_master(call->reply, server);
    else
        return REFUSE(call, HOTSHELF_ERR, "No such master with that name");
    return HOTSHELF_OK;
}

static const struct param some_words[] = {{WORDS(1)}};

const struct command sentinel_command = {
    .name = "SENTINEL",
    .opcode = 0x0015,
    .flags = CONNECTION_FLAGS,
    .route = ROUTE_LOCAL,
    PARAMS(some_words),
    .run = sentinel,
    .help = "MASTERS; or with the cluster's name MASTER, "
            "GET-MASTER-ADDR-BY-NAME, REPLICAS or SENTINELS.",
};

static void publish_leader(struct server *server, const char *channel, const struct address *leader)
{
    g_autofree char *message = g_strdup_printf(
        "master %s %s %u%s", server->options.replication.mailbox->name, leader->host, leader->port,
        strcmp(channel, "+odown") ? "" : " #quorum 1/1");
    subscriptions_publish(server, channel, message);
}

static void publish_member(struct server *server, const char *channel, const char *kind,
                           const struct address *member, const struct address *leader)
{
    g_autofree char *message = g_strdup_printf(
        "%s %s %s %u @ %s %s %u", kind, address_text(member).text, member->host, member->port,
        server->options.replication.mailbox->name, leader->host, leader->port);
    subscriptions_publish(server, channel, message);
}

static void announce_leader(struct server *server, const struct topology *last,
                            const struct topology *next)
{
    if (!address_equal(&last->leader, &next->leader)) {
        g_autofree char *message = g_strdup_printf(
            "%s %s %u %s %u", server->options.replication.mailbox->name, last->leader.host,
            last->leader.port, next->leader.host, next->leader.port);
        subscriptions_publish(server, "+switch-master", message);
    } else if (last->is_leader_up != next->is_leader_up) {
        publish_leader(server, next->is_leader_up ? "-sdown" : "+sdown", &next->leader);
        publish_leader(server, next->is_leader_up ? "-odown" : "+odown", &next->leader);
    }
}

/* A new leader's followers are all announced afresh: node-redis notices it by nothing else. */
static void announce_members(struct server *server, const struct topology *last,
                             const struct topology *next)
{
    const struct address *leader = &next->leader;
    bool has_switched = !address_equal(&last->leader, leader);
    for (size_t i = 0; i < next->member_count; i++) {
        const struct member *member = &next->members[i];
        const struct member *before = find_member(last, &member->address);
        if (!before)
            publish_member(server, "+sentinel", "sentinel", &member->address, leader);
        if (address_equal(&member->address, leader))
            continue;
        bool is_new = !before || has_switched;
        if (is_new)
            publish_member(server, "+slave", "slave", &member->address, leader);
        if (member->is_healthy != (is_new || before->is_healthy))
            publish_member(server, member->is_healthy ? "-sdown" : "+sdown", "slave",
                           &member->address, leader);
    }
    for (size_t i = 0; i < last->member_count; i++) {
        const struct member *member = &last->members[i];
        if (!find_member(next, &member->address) && !address_equal(&member->address, leader) &&
            !address_equal(&member->address, &last->leader) && member->is_healthy)
            publish_member(server, "+sdown", "slave", &member->address, leader);
    }
    if (has_switched && !find_member(next, &last->leader))
        publish_member(server, "+sdown", "slave", &last->leader, leader);
}

void sentinel_announce(struct server *server, struct topology *announced)
{
    struct topology next = topology_of(server);
    if (announced->leader.port) {
        announce_leader(server, announced, &next);
        announce_members(server, announced, &next);
    }
    *announced = next;
}
