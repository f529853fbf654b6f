/*
 * A follower's connection to its leader. It runs the handshake, decides what the leader's answer
 * means for the data here, and then streams. After any failure it tries again. A remote follower
 * may have several sources, and then goes on to the one whose turn is longest due.
 */
#pragma once

#include "net/replication/handshake.h"
#include "net/replication/node_file.h"
#include "net/replication/reload.h"
#include "net/replication/replication_options.h"
#include "net/replication/wal_receiver.h"

enum upstream_stage {
    UPSTREAM_IDLE,      /* it has no leader, or waits to try again */
    UPSTREAM_HANDSHAKE, /* that thread is running, or has yet to be joined */
    UPSTREAM_ACCEPTED,  /* each side has accepted the other, and a reload may be under way */
    UPSTREAM_STREAMING,
};

/* What it uses of the rest of the node. This must be set before upstream_advance(). */
struct upstream_context {
    struct server *server;
    const struct replication_options *options;
    struct node_file *node_file;
    struct staleness *staleness;
    struct reload *reload;
    uint16_t relay_port; /* this node's own */
    int wake_fd;
};

struct upstream {
    struct upstream_context context;
    enum upstream_stage stage;
    struct address leader; /* as it is dialled; none if its port is zero */
    uint16_t client_port;  /* the leader's, once that is known */
    int64_t retry_ms, stream_began_ms, backoff_ms;
    bool wants_checkpoint;
    struct failure problem; /* the last that a notice has named; empty while all is well */
    bool has_choice;        /* among the options' sources, of which `leader` is one */
    struct source {
        int64_t retry_ms;
        struct failure problem;
    } sources[REPL_SOURCES_MAX];
    struct handshake handshake;
    struct wal_receiver receiver;
};

/* With null, it follows nobody. `client_port` is zero if it is not known. */
void upstream_set_leader(struct upstream *upstream, const struct address *leader,
                         uint16_t client_port);

/*
 * Each turn, while no reload is under way. An error is final. It sets `should_lead` if the
 * handshake shows that this node is still the rightful leader, and the caller must then promote it.
 */
int upstream_advance(struct upstream *upstream, bool *should_lead, struct failure *failure);

/* Drops any connection, to try again later. */
void upstream_disconnect(struct upstream *upstream);

/* The same, and waits for the handshake's thread. */
void upstream_close(struct upstream *upstream);

/* While it streams: the links between the leader and this node. Otherwise zero. */
uint32_t upstream_depth(const struct upstream *upstream);

/* Where clients find the leader. The port is zero if that is not known. */
struct address upstream_client_address(const struct upstream *upstream);
