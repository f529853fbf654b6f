/* The console's HTTP server: its routes, and who may use them. */
#pragma once

#include "net/console/shard_jobs.h"

#include <glib.h>
#include <microhttpd.h>

struct web_server {
    struct server_monitor monitor;
    struct login_rules rules;
    struct shard_jobs jobs;
    bool is_on_loopback, metrics_only;
    GPtrArray *hosts;               /* further names by which it may be reached */
    int64_t certificate_expires_ms; /* of its own; zero without one */
};

/* Set the options before opening it. Close it even after a failure. */
int web_server_open(struct web_server *web, const char *dir, struct failure *failure);
void web_server_close(struct web_server *web);

/* The request handler for libmicrohttpd. `context` is the struct web_server. */
enum MHD_Result web_server_answer(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *upload, size_t *upload_size, void **request);

/* Its callback for the end of a request, answered or not. */
void web_server_end_request(void *context, struct MHD_Connection *connection, void **request,
                            enum MHD_RequestTerminationCode code);
