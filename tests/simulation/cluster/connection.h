/* A client's connection, in RESP or the binary protocol. It shares no code with the server's. */
#pragma once

#include "shm/base/buffer.h"

#include <glib.h>

#define NIL "(nil)"

struct connection {
    int fd; /* -1 once it is closed */
    uint32_t node;
    uint64_t number; /* no other connection has it */
    bool is_binary, awaits_hello;
    bool ends_input; /* it shuts its side down once all is sent */
    uint32_t requests, replies;
    struct buffer out, in;
};

void connection_dial(struct connection *connection, uint32_t node);
void connection_hang_up(struct connection *connection);

/* Queues a request, whose words have spaces between them. */
__attribute__((format(printf, 2, 3))) void connection_add(struct connection *connection,
                                                          const char *format, ...);

/*
 * Sends what is queued, in pieces of any size, until the next reply has come. That is flattened
 * into `words`: lists and maps give their items, an error begins with '-', and a null is NIL.
 * Returns 0, -ETIMEDOUT or -ECONNRESET.
 */
int connection_await(struct connection *connection, int64_t until_us, GPtrArray *words);
