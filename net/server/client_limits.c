#include "net/server/client_limits.h"

#include <inttypes.h>
#include <sys/resource.h>
#include <sys/socket.h>

#define OWN_DESCRIPTORS 32
#define SILENCE_MS 10000 /* without a first request, after which a newcomer may take its place */

uint32_t client_limits_connections(void)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_NOFILE, &limit);
    return (uint32_t)MIN(limit.rlim_cur - MIN(OWN_DESCRIPTORS, limit.rlim_cur / 2),
                         CLIENT_LIMITS_CONNECTIONS);
}

bool client_limits_admit(struct server *server, int fd)
{
    if (server->connections < server->connections_max)
        return true;
    struct queue_link *oldest = TAILQ_FIRST(&server->silent);
    if (oldest && server->now_ms - SESSION_OF(oldest, in_silent)->opened_ms >= SILENCE_MS) {
        queue_remove(&server->silent, oldest);
        session_break(SESSION_OF(oldest, in_silent));
        return true;
    }
    struct bytes refusal = BYTES("-ERR max number of clients reached\r\n");
    send(fd, refusal.data, refusal.size, MSG_DONTWAIT | MSG_NOSIGNAL);
    server->connections_refused++;
    return false;
}

static void set_weight(struct session *session, size_t weight)
{
    session->server->client_bytes += weight - session->weight;
    session->weight = weight;
}

static void drop_largest(struct server *server)
{
    struct session *largest = SESSION_OF(TAILQ_FIRST(&server->sessions), in_sessions);
    struct queue_link *link;
    TAILQ_FOREACH (link, &server->sessions, entry)
        if (SESSION_OF(link, in_sessions)->weight > largest->weight)
            largest = SESSION_OF(link, in_sessions);
    server_notice(server,
                  "closed client %" PRIu64 ", with %zu bytes waiting: --client-memory is %zuM",
                  largest->id, largest->weight, server->options.client_memory / MIB);
    set_weight(largest, 0);
    session_break(largest);
}

void client_limits_count_memory(struct session *session)
{
    struct server *server = session->server;
    set_weight(session, session->broken ? 0
                                        : session->in.size + session->out.size +
                                              session->transaction.frames.size);
    while (server->client_bytes > server->options.client_memory)
        drop_largest(server);
}
