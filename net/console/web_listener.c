#include "net/console/web_listener.h"

#include "net/io/time.h"
#include "net/tls/tls.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define CONNECTIONS_MAX 256
#define IDLE_SECONDS 10
#define PRIORITIES "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"
#define ONLY_HTTPS                                                                                 \
    "HTTP/1.1 400 Bad Request\r\nContent-Type: text/plain\r\nConnection: close\r\n\r\n"            \
    "this port speaks only TLS, and the client has sent clear text; use https://\n"

struct newcomer {
    int fd;
    int64_t accepted_ms;
    struct sockaddr_storage address;
    socklen_t address_size;
};

static void stop_daemon(struct web_daemon *daemon)
{
    if (daemon->daemon)
        MHD_stop_daemon(daemon->daemon);
    g_free(daemon->cert);
    g_free(daemon->key);
    *daemon = (struct web_daemon){0};
}

static bool has_connections(const struct web_daemon *daemon)
{
    return daemon->daemon &&
           MHD_get_daemon_info(daemon->daemon, MHD_DAEMON_INFO_CURRENT_CONNECTIONS)
                   ->num_connections > 0;
}

int web_listener_reload(struct web_listener *listener, struct failure *failure)
{
    struct tls_files files;
    int error = tls_files_read(&files, listener->tls, failure);
    if (error)
        return error;
    struct web_daemon next = {NULL,
                              g_strndup(files.texts[TLS_CERT].data, files.texts[TLS_CERT].size),
                              g_strndup(files.texts[TLS_KEY].data, files.texts[TLS_KEY].size)};
    int64_t expires_ms = next.cert ? files.expires_ms : 0;
    tls_files_free(&files);
    const struct MHD_OptionItem for_tls[] = {
        {next.cert ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0, next.cert},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, next.key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, PRIORITIES},
        {MHD_OPTION_END}};
    next.daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME |
            (next.cert ? MHD_USE_TLS : 0),
        0, NULL, NULL, web_server_answer, listener->web, MHD_OPTION_NOTIFY_COMPLETED,
        web_server_end_request, listener->web, MHD_OPTION_CONNECTION_LIMIT, CONNECTIONS_MAX,
        MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_ARRAY, for_tls, MHD_OPTION_END);
    if (!next.daemon) {
        stop_daemon(&next);
        return fail(failure, -EINVAL, "libmicrohttpd cannot start%s",
                    expires_ms ? " with that certificate" : "");
    }
    struct web_daemon *daemons = listener->daemons;
    size_t ended = 0; /* the first that has no connections, or else the oldest */
    while (ended < WEB_DAEMONS_MAX - 1 && has_connections(&daemons[ended]))
        ended++;
    if (has_connections(&daemons[ended]))
        shard_jobs_await_all(&listener->web->jobs);
    stop_daemon(&daemons[ended]);
    memmove(daemons + 1, daemons, ended * sizeof *daemons);
    daemons[0] = next;
    listener->web->certificate_expires_ms = expires_ms;
    return 0;
}

static int listen_at(struct web_listener *listener, const struct addrinfo *address)
{
    int fd = listener->fd =
        socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct sockaddr_in6 bound = {
        0}; /* the port lies at the same place in both families' addresses */
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        bind(fd, address->ai_addr, address->ai_addrlen) < 0 || listen(fd, SOMAXCONN) < 0 ||
        getsockname(fd, (struct sockaddr *)&bound, &(socklen_t){sizeof bound}) < 0)
        return -errno;
    listener->port = ntohs(bound.sin6_port);
    return 0;
}

int web_listener_open(struct web_listener *listener, struct web_server *web,
                      const struct addrinfo *address, const struct tls_paths *tls,
                      struct failure *failure)
{
    *listener = (struct web_listener){
        web, tls, .newcomers = g_array_new(FALSE, FALSE, sizeof(struct newcomer))};
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getnameinfo(address->ai_addr, address->ai_addrlen, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    int error = listen_at(listener, address);
    error = error ? fail_errno(failure, error, "cannot listen on %s port %s", host, port)
                  : web_listener_reload(listener, failure);
    if (error)
        web_listener_close(listener);
    return error;
}

void web_listener_close(struct web_listener *listener)
{
    shard_jobs_await_all(&listener->web->jobs);
    for (size_t i = 0; i < WEB_DAEMONS_MAX; i++)
        stop_daemon(&listener->daemons[i]);
    for (guint i = 0; i < listener->newcomers->len; i++)
        close(g_array_index(listener->newcomers, struct newcomer, i).fd);
    g_array_unref(listener->newcomers);
    if (listener->fd >= 0)
        close(listener->fd);
}

/* Beyond the limit, the one that has been silent for longest makes room. */
static void accept_newcomers(struct web_listener *listener)
{
    GArray *all = listener->newcomers;
    for (size_t count = 0; count < CONNECTIONS_MAX; count++) {
        struct newcomer next = {.accepted_ms = time_steady_ms(),
                                .address_size = sizeof next.address};
        next.fd = accept4(listener->fd, (struct sockaddr *)&next.address, &next.address_size,
                          SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (next.fd < 0)
            return;
        if (all->len == CONNECTIONS_MAX) {
            close(g_array_index(all, struct newcomer, 0).fd);
            g_array_remove_index(all, 0);
        }
        g_array_append_val(all, next);
    }
}

/* libmicrohttpd would drop clear text without a word. False while nothing has come. */
static bool admit(const struct web_listener *listener, const struct newcomer *newcomer)
{
    char start[8 * KIB];
    ssize_t size = recv(newcomer->fd, start, 1, MSG_PEEK);
    if (size < 0 && errno == EAGAIN &&
        time_steady_ms() - newcomer->accepted_ms < IDLE_SECONDS * SECOND_MS)
        return false;
    if (size > 0 && (!listener->daemons[0].cert || start[0] == TLS_FIRST_BYTE)) {
        MHD_add_connection(listener->daemons[0].daemon, newcomer->fd,
                           (const struct sockaddr *)&newcomer->address, newcomer->address_size);
        return true;
    }
    if (recv(newcomer->fd, start, sizeof start, 0) > 0) /* or closing would reset the connection */
        send(newcomer->fd, ONLY_HTTPS, strlen(ONLY_HTTPS), MSG_NOSIGNAL);
    close(newcomer->fd);
    return true;
}

static struct pollfd events_of(const struct web_daemon *daemon, int *timeout_ms)
{
    MHD_UNSIGNED_LONG_LONG due_ms;
    if (!daemon->daemon)
        return (struct pollfd){-1};
    if (MHD_get_timeout(daemon->daemon, &due_ms) == MHD_YES && due_ms < (unsigned)*timeout_ms)
        *timeout_ms = (int)due_ms;
    return (struct pollfd){MHD_get_daemon_info(daemon->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd,
                           POLLIN};
}

void web_listener_run(struct web_listener *listener, int timeout_ms)
{
    GArray *newcomers = listener->newcomers;
    int wake_fd = listener->web->jobs.wake_fd;
    struct pollfd awaited[2 + WEB_DAEMONS_MAX + CONNECTIONS_MAX] = {{listener->fd, POLLIN},
                                                                    {wake_fd, POLLIN}};
    nfds_t count = 2;
    for (size_t i = 0; i < WEB_DAEMONS_MAX; i++)
        awaited[count++] = events_of(&listener->daemons[i], &timeout_ms);
    for (guint i = 0; i < newcomers->len; i++)
        awaited[count++] = (struct pollfd){g_array_index(newcomers, struct newcomer, i).fd, POLLIN};
    poll(awaited, count, timeout_ms);
    eventfd_read(wake_fd, &(eventfd_t){0});
    accept_newcomers(listener);
    for (guint i = newcomers->len; i-- > 0;)
        if (admit(listener, &g_array_index(newcomers, struct newcomer, i)))
            g_array_remove_index(newcomers, i);
    for (size_t i = 0; i < WEB_DAEMONS_MAX; i++)
        if (listener->daemons[i].daemon)
            MHD_run(listener->daemons[i].daemon);
}
