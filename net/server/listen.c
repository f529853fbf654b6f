#include "net/server/listen.h"

#include "net/io/tcp.h"
#include "net/protocol/local.h"
#include "net/server/session_io.h"

#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <unistd.h>

/* A killed server's io_uring keeps its port for some tens of milliseconds. */
#define BIND_ATTEMPTS 200
#define BIND_PAUSE_US 5000

/* The port lies at the same place in both families' addresses. */
static int bind_to(struct addrinfo *address, uint16_t *port, int *result)
{
    in_port_t *port_in_address = &((struct sockaddr_in *)address->ai_addr)->sin_port;
    *port_in_address = htons(*port);
    int fd = *result = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    tcp_set_options(fd);
    for (int attempt = 1; bind(fd, address->ai_addr, address->ai_addrlen) < 0; attempt++) {
        if (errno != EADDRINUSE || attempt == BIND_ATTEMPTS)
            return -errno;
        usleep(BIND_PAUSE_US);
    }
    if (getsockname(fd, address->ai_addr, &address->ai_addrlen) < 0)
        return -errno;
    *port = ntohs(*port_in_address);
    return 0;
}

bool listen_is_loopback(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET)
        return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 ==
               IN_LOOPBACKNET;
    const struct in6_addr *host = &((const struct sockaddr_in6 *)address)->sin6_addr;
    return IN6_IS_ADDR_LOOPBACK(host) ||
           (IN6_IS_ADDR_V4MAPPED(host) && host->s6_addr[12] == IN_LOOPBACKNET);
}

int listen_resolve(struct server *server, struct failure *failure)
{
    const struct server_options *options = &server->options;
    if (!options->bind)
        return 0;
    char port[8];
    snprintf(port, sizeof port, "%u", options->port);
    int error = getaddrinfo(options->bind, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM},
                            &server->address);
    if (error)
        return fail(failure, -EINVAL, "cannot bind to '%s': %s", options->bind,
                    gai_strerror(error));
    if (listen_is_loopback(server->address->ai_addr))
        return 0;
    if (!options->tenants && !options->open_to_anyone)
        return fail(
            failure, -EINVAL,
            "%s is beyond loopback, where anyone who reaches the port could read and change "
            "all data; give --tenants FILE, or else --open-to-anyone",
            options->bind);
    if (!options->tls.each[TLS_CERT] && !options->plaintext)
        return fail(failure, -EINVAL, "%s " LISTEN_NEEDS_TLS, options->bind);
    return 0;
}

int listen_bind_port(struct server *server, uint16_t *port, int *fd, struct failure *failure)
{
    int error = bind_to(server->address, port, fd);
    if (error)
        return fail_errno(failure, error, "cannot bind to %s port %u", server->options.bind, *port);
    return 0;
}

int listen_bind(struct server *server, struct failure *failure)
{
    server->port = server->address ? server->options.port : 0;
    return server->address ? listen_bind_port(server, &server->port, &server->tcp_fd, failure) : 0;
}

static void on_tcp(void *server, int fd)
{
    session_open(server, fd, false);
}

static void on_local(void *server, int fd)
{
    session_open(server, fd, true);
}

int listen_start(struct server *server, struct failure *failure)
{
    /* First, so that whoever finds the port open can also attach. */
    int fd = server->local_fd >= 0 ? server->local_fd : local_listen(server->options.dir);
    if (fd < 0)
        return fail_errno(failure, fd, "cannot listen on %s/" LOCAL_SOCKET_NAME,
                          server->options.dir);
    server->local_fd = fd;
    loop_accept(server->loop, fd, on_local, server);
    if (server->tcp_fd < 0)
        return 0;
    if (listen(server->tcp_fd, SOMAXCONN) < 0)
        return fail_errno(failure, -errno, "cannot listen on port %u", server->port);
    loop_accept(server->loop, server->tcp_fd, on_tcp, server);
    return 0;
}
