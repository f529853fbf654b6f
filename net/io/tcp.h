/* The options that every TCP connection has. Accepted sockets inherit them from the listener. */
#pragma once

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

/* As in Redis: a peer is probed after five idle minutes, and given up five minutes later. */
#define TCP_IDLE_SECONDS 300
#define TCP_PROBES 3

static inline void tcp_set_options(int fd)
{
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){TCP_IDLE_SECONDS}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &(int){TCP_IDLE_SECONDS / TCP_PROBES}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPCNT, &(int){TCP_PROBES}, sizeof(int));
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
}
