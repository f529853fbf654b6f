/* Starts, queries and stops the servers under test. Each of them is a `struct target`. */
#pragma once

#include "net/protocol/link.h"
#include "perf/harness/codec.h"

#include <sys/types.h>

/* Servers get the first usable core, and the load the last. */
enum target_core { SERVER_CORE, LOAD_CORE, ANY_CORE };

struct target {
    const struct settings *settings;
    const char *peer; /* its program; null for hotshelf */
    const char *const *flags;
    pid_t pid; /* zero for one that was already running */
    uint16_t port;
    char *dir;
    hotshelf *handle; /* for setting up and verifying hotshelf */
    struct link link; /* the same, for a peer */
    struct codec codec;
    struct buffer replied;
    enum target_core core;
    const char *const *peer_flags; /* optional */
    const char *certificates;      /* for TLS: a directory with cert.pem and key.pem; or null */
};

/* Pins the calling thread to that core. */
void target_move_to(enum target_core core);

/* How many cores there are; and pins a thread to so many of them, counted round from `first`. */
size_t target_cores(void);
void target_pin(pid_t thread, size_t first, size_t count);

/* Pins a server's main thread. */
void target_move(const struct target *target, enum target_core core);

/* `flags` are further ones for hotshelf, ending in null. */
void target_start(struct target *target, const char *peer, const struct settings *settings,
                  const char *const *flags);

/* The same, for one whose settings and options have been filled in. */
void target_launch(struct target *target);

void target_start_beside_load(struct target *target, const struct settings *settings,
                              const char *const *flags);

/* Any program, in a new directory. It can only be stopped. */
void target_start_program(struct target *target, const struct settings *settings,
                          const char *const *words);

/* Returns its URL, which the caller frees. */
char *target_start_etcd(struct target *target, const struct settings *settings);

uint16_t target_free_port(void);

/* Runs hotshelf in this process. It has a handle and nothing else. */
void target_embed(struct target *target, const struct settings *settings);

void target_stop(struct target *target);

/* Until target_restart(). */
void target_kill(struct target *target);

/* Returns when its main thread is not running, or waiting to run. */
void target_await_sleep(const struct target *target);

/* Lets it fall asleep, and returns when all its threads have stopped. */
void target_freeze(const struct target *target);
void target_thaw(const struct target *target);

/* Kills it and starts it again. Returns the milliseconds from that start until it serves. */
int64_t target_restart(struct target *target);

/* A new connection, which is ready for requests. Its socket blocks. */
struct channel target_connect(const struct target *target, bool by_resp);

/* Runs a command, given as words with spaces between. A refusal ends the program. */
__attribute__((format(printf, 2, 3))) const hotshelf_value *target_call(struct target *target,
                                                                        const char *format, ...);

/* Gives a peer a Lua script, and returns the name to call it by. */
const char *target_load_script(struct target *target, const char *script);

/* A number in the reply to INFO. */
int64_t target_info(struct target *target, const char *field);

/* The command that starts a checkpoint, or the peer's equal of one. */
static inline const char *target_checkpoint_command(const struct target *target)
{
    return target->peer ? "BGREWRITEAOF" : "BGSAVE";
}

/* Waits for the end of any checkpoint or image, which would take the core from the next server. */
void target_settle(struct target *target);

/* The processor time that it has used, or zero if that cannot be known. */
int64_t target_used_ns(const struct target *target);
