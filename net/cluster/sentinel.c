#include "net/cluster/sentinel.h"

#include "net/server/connection.h"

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

static size_t count_except(const struct cluster_news *news, uint64_t node)
{
    return news->member_count - (cluster_find(news, node) != NULL);
}

/* A node that has lost sight of the leader says that it is down, and a client asks the next. */
static void reply_master(struct reply *reply, const struct server *server)
{
    const struct membership *membership = &server->replication.membership;
    const struct cluster_news *news = &membership->news;
    reply_node(reply, server->options.replication.mailbox->name,
               &(struct member){news->record.leader, membership->leader},
               membership_live_leader(server) ? "master" : "master,s_down,o_down", 5);
    reply_field_word(reply, "role-reported", "master");
    reply_field_number(reply, "config-epoch", news->record.epoch);
    reply_field_number(reply, "num-slaves", count_except(news, news->record.leader));
    reply_field_number(reply, "num-other-sentinels",
                       count_except(news, server->replication.node.id));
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

static void reply_replicas(struct reply *reply, const struct membership *membership)
{
    const struct cluster_news *news = &membership->news;
    reply_list(reply, count_except(news, news->record.leader));
    for (size_t i = 0; i < news->member_count; i++) {
        if (news->members[i].node == news->record.leader)
            continue;
        reply_node(reply, NULL, &news->members[i], "slave", 4);
        reply_field_word(reply, "role-reported", "slave");
        reply_field_word(reply, "master-link-status", news->has_leader ? "ok" : "err");
        reply_field_word(reply, "master-host",
                         membership->leader.port ? membership->leader.host : "?");
        reply_field_number(reply, "master-port", membership->leader.port);
    }
}

static void reply_sentinels(struct reply *reply, const struct cluster_news *news, uint64_t self)
{
    reply_list(reply, count_except(news, self));
    for (size_t i = 0; i < news->member_count; i++)
        if (news->members[i].node != self)
            reply_node(reply, NULL, &news->members[i], "sentinel", 0);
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
        reply_replicas(call->reply, membership);
    else if (is_ours && is_word(verb, "SENTINELS"))
        reply_sentinels(call->reply, &membership->news, server->replication.node.id);
    else if (is_ours && membership->leader.port)
        reply_master(call->reply, server);
    else
        return REFUSE(call, HOTSHELF_ERR, "No such master with that name");
    return HOTSHELF_OK;
}

static const struct param some_words[] = {{WORDS(1)}};

const struct command sentinel_command = {"SENTINEL",
                                         0x0015,
                                         CONNECTION_FLAGS,
                                         PARAMS(some_words),
                                         sentinel,
                                         .help = "MASTERS; or with the cluster's name MASTER, "
                                                 "GET-MASTER-ADDR-BY-NAME, REPLICAS or SENTINELS."};
