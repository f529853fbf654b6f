/* A connector's /metrics, which a thread of its own serves for Prometheus. */
#pragma once

#include "net/io/address.h"
#include "net/toolkit/exposition.h"

#define METRICS_ENDPOINT_USAGE                                                                     \
    "  --metrics [HOST:]PORT\n"                                                                    \
    "                  serve /metrics there (the host is 127.0.0.1)\n"

struct metrics_endpoint {
    struct address address;                              /* with no port, nothing is served */
    void (*put)(struct exposition *page, void *context); /* it is called on that thread */
    void *context;
    struct MHD_Daemon *daemon;
};

/* Reads `optarg` as that flag's value. These two exit if they fail. */
void metrics_endpoint_take_option(struct metrics_endpoint *endpoint);
void metrics_endpoint_open(struct metrics_endpoint *endpoint);

void metrics_endpoint_close(struct metrics_endpoint *endpoint);
