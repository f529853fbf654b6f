/*
 * A cluster's keys in etcd, under /hotshelf/NAME/, and a shard's under shards/SHARD/ there. The
 * values are JSON.
 *
 *     record     the epoch, the leader, the follower that may take over, and whether that one
 *                has every acknowledged write
 *     leader     exists while the leader's lease does
 *     nodes/ID   where a node listens, how far its log goes and whether it is fit to read from;
 *                under that node's lease
 */
#pragma once

#include "net/election/etcd.h"
#include "net/failover/mailbox.h"

struct registry {
    struct etcd *etcd;
    char *prefix;

    struct registry_versions {
        int64_t record_revision, leader_revision, leader_lease;
        int64_t own_lease; /* that this node's entry is under */
    } last_read;
};

/* Fills in `read_ms`, the record, `has_leader` and the members; or fails and changes nothing. */
int registry_read(struct registry *registry, uint64_t own_node, struct cluster_news *news,
                  struct failure *failure);

/* Stores this node's entry. Returns as etcd_commit() does. */
int registry_put_member(struct registry *registry, const struct member *member, int64_t lease,
                        struct failure *failure);

enum registry_lead { REGISTRY_TAKE, REGISTRY_KEEP, REGISTRY_GIVE_UP };

/*
 * Compare-and-swap: if `record` and `leader` are as they were last read, takes, keeps or gives up
 * the lead, and stores the record unless that is null. Returns as etcd_commit() does.
 */
int registry_swap(struct registry *registry, enum registry_lead lead,
                  const struct cluster_record *record, int64_t lease, struct failure *failure);
