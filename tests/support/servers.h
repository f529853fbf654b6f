/* Real servers for the tests of the library, which use nothing but its public header. */
#pragma once

#include "hotshelf.h"
#include "support/random.h"
#include "support/require.h"

#include <sys/types.h>

struct test_server {
    char dir[64];
    const char *memory, *ack;
    uint16_t port;
    pid_t pid;
};

/* Makes a directory. The server is not started. */
struct test_server server_prepare(const char *memory, const char *ack);
void server_start(struct test_server *server);
void server_freeze(const struct test_server *server);
void server_thaw(const struct test_server *server);
void server_kill(struct test_server *server);

/* Kills the server if it runs, and removes the directory. */
void server_remove(struct test_server *server);

hotshelf *server_connect(const struct test_server *server);
hotshelf *server_attach(const struct test_server *server);

enum way { CONNECTED, ATTACHED, EMBEDDED, WAYS };

/* Prepares `*server`, and starts it unless the handle is to embed one. */
hotshelf *open_way(enum way way, struct test_server *server);
void on_each_way(void (*check)(hotshelf *handle));

/* Each takes a command as words with spaces between. */
__attribute__((format(printf, 2, 3))) int send_line(hotshelf *handle, const char *format, ...);
__attribute__((format(printf, 2, 3))) const hotshelf_value *expect_ok(hotshelf *handle,
                                                                      const char *format, ...);

bool is_text(hotshelf_bytes bytes, const char *text);
