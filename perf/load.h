/*
 * The load generator: many connections on one thread. Each sends a pipeline of requests and waits
 * for all the replies before sending the next, over the binary protocol or, to the peer, RESP.
 */
#pragma once

#include "bench.h"

#include <hiredis.h>

#define LOAD_ARGS_MAX 20

struct load_request {
    const char *command;
    hotshelf_value args[LOAD_ARGS_MAX];
    size_t count;
    char names[2][NAME_SIZE]; /* for arguments to point into */
    uint32_t subject;         /* handed back with the reply */
};

struct load {
    void *context;
    /* Fills in request number `serial` of this run. */
    void (*make)(void *context, uint64_t serial, struct load_request *request);
    /* Verifies a reply. The one that fits the target is called. */
    void (*check)(void *context, uint32_t subject, const hotshelf_value *reply);
    void (*check_peer)(void *context, uint32_t subject, const redisReply *reply);
    double rate; /* the most requests a second, if not zero */
};

#define LOAD_SET(request, name, ...)                                                               \
    load_set(request, name, (const hotshelf_value[]){__VA_ARGS__},                                 \
             sizeof((const hotshelf_value[]){__VA_ARGS__}) / sizeof(hotshelf_value))
#define WORD(literal) hotshelf_arg((hotshelf_bytes){literal, sizeof(literal) - 1})

static inline void load_set(struct load_request *request, const char *command,
                            const hotshelf_value *args, size_t count)
{
    request->command = command;
    request->count = count;
    memcpy(request->args, args, count * sizeof *args);
}

/* Runs for a round's time, or with `count` until that many are answered. Returns replies a second.
 */
double load_run(const struct target *target, const struct settings *settings,
                const struct load *load, uint64_t count);
