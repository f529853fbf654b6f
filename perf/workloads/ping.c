#include "perf/workloads/ping.h"

static void make_ping(void *context, uint64_t serial, struct load_request *request)
{
    (void)context;
    (void)serial;
    request->command = "PING";
    request->count = 0;
}

static void check_pong(void *context, uint32_t subject, const hotshelf_value *reply)
{
    (void)context;
    (void)subject;
    VERIFY(value_is(reply, "PONG"));
}

const struct load ping_load = {.make = make_ping, .check = check_pong, .unchanging = 1};
