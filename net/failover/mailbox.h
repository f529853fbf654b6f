/* All that passes between the server's thread and the one that talks to etcd. */
#pragma once

#include "net/io/address.h"

#include <pthread.h>

#define CLUSTER_MEMBERS_MAX 17 /* a leader and all that may follow it */
#define CLUSTER_NAME_MAX 64

struct member {
    uint64_t node;
    struct address address;
    uint16_t relay_port;
    uint64_t epoch, batch; /* of its log's end; zeros if it is blank */
    bool is_healthy;       /* it answers reads, from a state that is up to date */
};

/* It outlives every lease, and changes only by compare-and-swap. */
struct cluster_record {
    uint64_t epoch; /* zero if there is no record */
    uint64_t log_id;
    uint64_t leader, follower; /* only these two may lead next */
    bool is_handover;          /* the follower is to have the first try */
    bool is_synchronous;       /* the leader acknowledges nothing that the follower lacks */
};

struct cluster_wish {
    struct member self;
    uint64_t log_id, epoch_seen;
    int64_t alive_ms; /* when the server was last seen to be working */
    bool is_stopping;
    bool only_watches;   /* it is no member, and only wants to know the leader */
    bool hears_leader;   /* it follows one that vouches for its data */
    bool was_follower;   /* when it last ran */
    bool is_synchronous; /* it runs under HOTSHELF_ACK_REPLICA */

    /* In that epoch, the record is to name that follower. Each such wish has the next number. */
    uint64_t epoch, follower, number;
    uint64_t resigned_epoch; /* it has stepped down in that one, in favour of `follower` */
};

struct cluster_news {
    int64_t read_ms; /* when etcd last answered; all that follows is as of then */
    struct cluster_record record;
    bool has_leader, is_leader;
    int64_t lease_ms;       /* the length of this node's */
    int64_t lease_until_ms; /* as the leader */
    uint64_t granted;       /* the number of the last wish that was */
    struct member members[CLUSTER_MEMBERS_MAX];
    size_t member_count;
    char alarm[32];    /* etcd's, such as NOSPACE; or empty */
    char problem[256]; /* empty while all is well */
};

struct mailbox {
    const char *name; /* the cluster's */
    int64_t lease_ms; /* that this node asks for */
    int wish_fd;      /* eventfds, each written when there is something urgent for the other side */
    pthread_mutex_t lock;
    int news_fd; /* -1 until the server has made its first wish, and again once it has closed */
    struct cluster_wish wish;
    struct cluster_news news;
    int64_t lease_id, lease_renewed_ms, lease_seconds; /* this node's, as of the news */
    bool
        is_inherited; /* the news and the lease are a predecessor's, for the thread to go on from */
};

static inline const struct member *cluster_find(const struct cluster_news *news, uint64_t node)
{
    for (size_t i = 0; i < news->member_count; i++)
        if (news->members[i].node == node)
            return &news->members[i];
    return NULL;
}
