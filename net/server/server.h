/*
 * The server: one thread, the writer, that owns the engine, an event loop and every session. All
 * these calls are made from that thread. net/node puts it together with replication, and opens and
 * closes both. In between, turns/server_run.h runs it. Its TCP sockets may be with front threads:
 * see net/front/messages.h.
 */
#pragma once

#include "engine/command/command_table.h"
#include "net/server/replication_hooks.h"
#include "net/server/server_options.h"

struct certificate;
struct directory;
struct shard_map;
struct tenants;

/* Starting, in this order */

/*
 * Locks the data directory, and binds the port so as to fail before a long recovery. Connections
 * are refused until server_listen(). It copies the table.
 */
int server_create(struct server **result, const struct server_options *options,
                  const struct command_table *table, struct failure *failure);

/* Returns the status, which replication is to keep up to date from then on. */
struct replication_status *server_set_replication(struct server *server,
                                                  const struct replication_ops *ops,
                                                  struct replication *replication);

/* Creates the loop and recovers the data. The two values are as in struct engine_options. */
int server_recover(struct server *server, bool follows, uint64_t epoch_seen,
                   struct failure *failure);

int server_listen(struct server *server, struct failure *failure);

/* Optional: has the tenants and the certificate read again at each signal on `fd`, a signalfd. */
void server_reload_on(struct server *server, int fd);

/* Closing, in this order, however far the start has come */

void server_close_sessions(struct server *server);
void server_close_loop(struct server *server); /* once nobody else has a transport open */
void server_destroy(struct server *server);

/* What replication and failover may read. The engine stays the same object when it is reopened. */

const struct server_options *server_options(const struct server *server);
const struct tenants *server_tenants(const struct server *server);
struct certificate *server_certificate(struct server *server);
struct directory *server_directory(struct server *server);
struct engine *server_engine(const struct server *server);
struct loop *server_loop(const struct server *server);
struct replication *server_replication(const struct server *server);
const struct shard_map *server_shard_map(const struct server *server); /* or null; for this turn */
uint16_t server_port(const struct server *server);

/* On the steady clock: the start of this turn; and the deadline of a stop, or UNSET. */
int64_t server_now_ms(const struct server *server);
int64_t server_stop_by_ms(const struct server *server);

static inline bool server_is_stopping(const struct server *server)
{
    return server_stop_by_ms(server) != UNSET;
}

/* What they may do. A session is named by its id, which is never zero. */

__attribute__((format(printf, 2, 3))) void server_notice(const struct server *server,
                                                         const char *format, ...);

/* Binds another socket to the server's address. A port of zero is replaced by the one chosen. */
int server_bind_port(struct server *server, uint16_t *port, int *fd, struct failure *failure);

/* In place of engine_close(), as front threads may be reading. The second recovers as a follower.
 */
void server_close_engine(struct server *server);
int server_reopen_engine(struct server *server, uint64_t epoch_seen, struct failure *failure);

/* Tells attached readers that the server is running, for no longer than its lease lasts. */
void server_extend_validity(struct server *server);

/* Has the request that one session waits with, or that all do, looked at again. */
void server_wake_session(struct server *server, uint64_t id);
void server_wake_sessions(struct server *server);

/* Drops the sessions whose replies wait for a batch or a future. Returns whether there were any. */
bool server_drop_pending_sessions(struct server *server);

/*
 * Each makes clients connect again, by closing their sessions once they have had a moment to read
 * their replies, and are idle. Subscribers and sessions on rings stay, and so does `except_id`.
 */
void server_evict_tcp_sessions(struct server *server, uint64_t except_id);
void server_evict_local_sessions(struct server *server);

/* Sends a message to the channel's subscribers. Not from within a command. */
void server_publish(struct server *server, const char *channel, const char *message);
