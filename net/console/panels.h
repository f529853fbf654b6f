/*
 * What the console's page shows, as JSON. Each panel has a route of its own, so one that waits for
 * a shard holds up no other.
 *
 * A panel is an object of parts. A part is false if the visitor has no right to it, null if there
 * is no such thing, and {"unread": cause} if it could not be read.
 */
#pragma once

#include "net/console/data_source.h"

#include <json.h>

/* The arguments in a panel's URL, copied so that a thread can take them along. */
struct panel_query {
    char name[SHM_NAME_MAX]; /* what to look up, or where a list starts */
    size_t name_size;
};

struct panel {
    const char *path;
    const char *argument; /* the key of the query's name; or null */
    bool needs_argument;
    json_object *(*read)(struct data_source *source, const struct panel_query *query);
};

/* Of the data, which on a sharded cluster is all the shards'. Null if there is no such panel. */
const struct panel *panels_find(const char *path);

/* The server's state, and no figures: all that is shown without a login. */
json_object *panels_state(const struct server_monitor *monitor);

/* The same with its figures and charts. */
json_object *panels_node(const struct server_monitor *monitor);
