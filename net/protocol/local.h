/*
 * The Unix socket in the data directory. It speaks both protocols, as the port does, and knows two
 * more first bytes. To either, the server answers with its layout number (four bytes) and:
 *
 *     LOCAL_ASK_SEGMENT   the segment's descriptor. Then it closes the connection.
 *     LOCAL_ASK_RINGS     the segment's and a new ring pair's. The binary protocol then runs over
 *                         the rings, and any byte on the socket is a doorbell, either way.
 *
 * This exchange never changes, so that a library of another layout can always learn that it is.
 */
#pragma once

#include <stdint.h>

#define LOCAL_SOCKET_NAME "hotshelf.sock"
#define LOCAL_ASK_SEGMENT '\xb6'
#define LOCAL_ASK_RINGS '\xb7'

/* A descriptor that is not there is -1. */
struct local_offer {
    uint32_t layout;
    int segment_fd, rings_fd;
};

/* Each returns a socket, or a negative errno. Connecting never waits. */
int local_listen(const char *dir);
int local_connect(const char *dir);

/* None of these waits. */
int local_send_offer(int socket_fd, struct local_offer offer);
int local_receive_offer(int socket_fd, struct local_offer *offer);
void local_ring_doorbell(int socket_fd);

void local_close_offer(struct local_offer offer);
