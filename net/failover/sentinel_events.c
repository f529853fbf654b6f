#include "net/failover/sentinel_events.h"

#include "net/server/server.h"

#include <glib.h>

struct publisher {
    struct server *server;
    const char *cluster_name;
};

static void publish_leader(const struct publisher *publisher, const char *channel,
                           const struct address *leader)
{
    g_autofree char *message =
        g_strdup_printf("master %s %s %u%s", publisher->cluster_name, leader->host, leader->port,
                        strcmp(channel, "+odown") ? "" : " #quorum 1/1");
    server_publish(publisher->server, channel, message);
}

static void publish_member(const struct publisher *publisher, const char *channel, const char *kind,
                           const struct address *member, const struct address *leader)
{
    g_autofree char *message =
        g_strdup_printf("%s %s %s %u @ %s %s %u", kind, address_text(member).text, member->host,
                        member->port, publisher->cluster_name, leader->host, leader->port);
    server_publish(publisher->server, channel, message);
}

static void announce_leader(const struct publisher *publisher, const struct topology *last,
                            const struct topology *next)
{
    if (!address_equal(&last->leader, &next->leader)) {
        g_autofree char *message =
            g_strdup_printf("%s %s %u %s %u", publisher->cluster_name, last->leader.host,
                            last->leader.port, next->leader.host, next->leader.port);
        server_publish(publisher->server, "+switch-master", message);
    } else if (last->is_leader_up != next->is_leader_up) {
        publish_leader(publisher, next->is_leader_up ? "-sdown" : "+sdown", &next->leader);
        publish_leader(publisher, next->is_leader_up ? "-odown" : "+odown", &next->leader);
    }
}

/* A new leader's followers are all announced again, as node-redis notices no other event. */
static void announce_members(const struct publisher *publisher, const struct topology *last,
                             const struct topology *next)
{
    const struct address *leader = &next->leader;
    bool has_switched = !address_equal(&last->leader, leader);
    for (size_t i = 0; i < next->member_count; i++) {
        const struct member *member = &next->members[i];
        const struct member *before = topology_find(last, &member->address);
        if (!before)
            publish_member(publisher, "+sentinel", "sentinel", &member->address, leader);
        if (address_equal(&member->address, leader))
            continue;
        bool is_new = !before || has_switched;
        if (is_new)
            publish_member(publisher, "+slave", "slave", &member->address, leader);
        if (member->is_healthy != (is_new || before->is_healthy))
            publish_member(publisher, member->is_healthy ? "-sdown" : "+sdown", "slave",
                           &member->address, leader);
    }
    for (size_t i = 0; i < last->member_count; i++) {
        const struct member *member = &last->members[i];
        if (!topology_find(next, &member->address) && !address_equal(&member->address, leader) &&
            !address_equal(&member->address, &last->leader) && member->is_healthy)
            publish_member(publisher, "+sdown", "slave", &member->address, leader);
    }
    if (has_switched && !topology_find(next, &last->leader))
        publish_member(publisher, "+sdown", "slave", &last->leader, leader);
}

void sentinel_events_publish(struct server *server, const char *cluster_name,
                             const struct topology *last, const struct topology *next)
{
    struct publisher publisher = {server, cluster_name};
    if (last->leader.port) {
        announce_leader(&publisher, last, next);
        announce_members(&publisher, last, next);
    }
}
