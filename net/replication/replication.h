/*
 * The server as a leader or a follower, and its changes from one to the other.
 *
 * A leader that steps down only loses its lease: its engine stands still, and serves reads, until
 * it leads again or a new leader has said what becomes of its log.
 */
#pragma once

#include "engine/command/command.h"
#include "net/failover/membership.h"
#include "net/replication/followers.h"
#include "net/replication/node_file.h"
#include "net/replication/refusals.h"
#include "net/replication/relay_process.h"
#include "net/replication/reload.h"
#include "net/replication/staleness.h"
#include "net/replication/switchover.h"
#include "net/replication/upstream.h"

struct session;

struct replication_options {
    bool is_possible; /* only the program can run a relay */
    bool has_relay;
    uint16_t relay_port;        /* zero lets the system choose */
    struct address leader;      /* to follow from the start */
    const char *host;           /* by which others reach this node; optional without etcd */
    const char *tenant, *token; /* to follow as */
    struct mailbox *mailbox;    /* to the thread that talks to etcd; null without */
};

enum role { ROLE_LEADER, ROLE_FOLLOWER, ROLE_PROMOTED /* and applying the last that it has */ };

struct replication {
    bool is_active; /* it has a relay, or has followed */
    enum role role;
    uint64_t next_epoch, next_awaited; /* once promoted */
    int64_t lead_from_ms;              /* and no sooner */
    int64_t lease_until_ms;            /* while it leads; UNSET without etcd */
    int64_t fresh_ms;                  /* see staleness.h */
    bool has_never_caught_up;          /* since it began to follow, blank */
    bool is_loading;                   /* it has no state that anybody may see */
    uint16_t refused_flags;            /* of the commands that it cannot run now, by default */
    uint64_t first_batch;              /* of its epoch; the relay waits until that is synced */
    uint64_t seen_published;
    int64_t waiting_since_ms; /* for others, with nothing published meanwhile */
    int64_t next_tick_ms;
    int wake_fd; /* an eventfd, for other threads */

    struct node node;
    struct relay_process relay_process;
    struct followers followers;
    struct upstream upstream;
    struct reload reload;
    struct switchover switchover;
    struct membership membership;
};

/* The steps of a server's start, in order, around its recovery. */
void replication_init(struct replication *replication);
int replication_prepare(struct server *server, struct failure *failure);
int replication_start(struct server *server, struct failure *failure);
void replication_close(struct server *server); /* after upstream_close(), and the loop's end */

/* Before and after each engine_commit(), while it is active. An error is final. */
int replication_advance(struct server *server, struct failure *failure);
void replication_announce(struct server *server);

/* Whether a stop would leave no follower without a batch that it is about to get. */
bool replication_is_drained(const struct server *server);

/*
 * Steps down if it leads, and stores that it follows. `leader` may be null, and so may `keep`,
 * whose connection stays open.
 */
int replication_follow(struct server *server, const struct address *leader, struct session *keep,
                       struct failure *failure);
int replication_promote(struct server *server, uint64_t epoch, uint64_t awaited,
                        struct failure *failure);

/* Whether it leads, and holds any lease that it needs for that. */
bool replication_leads(const struct server *server);

/* Where clients find the leader, as far as a follower knows; or none. */
struct address replication_leader(const struct server *server);

/* The last batch that any follower may be sent. */
uint64_t replication_committed(const struct server *server);

uint64_t replication_epoch_seen(const struct server *server);

/* Makes those two fields of `node` durable. */
int replication_remember(struct server *server, uint64_t epoch, bool is_keeping,
                         struct failure *failure);

/* Makes it durable that this node follows that leader, which may be null. */
int replication_remember_leader(struct server *server, const struct address *leader,
                                struct failure *failure);

/* A follower has applied all that was committed at that time. */
void replication_was_fresh(struct server *server, int64_t steady_ms);
