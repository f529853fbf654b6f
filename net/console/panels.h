/*
 * What the console's page shows, as JSON. Each panel has a route of its own, so one that waits for
 * a shard holds up no other.
 */
#pragma once

#include "net/console/panel_parts.h"

struct panel {
    const char *path;
    const char *name_key; /* of the name that it needs in its query; or null */
    panel_reader *read;
    bool is_of_node; /* even on a sharded cluster */
};

/* Null if there is no such panel. */
const struct panel *panels_find(const char *path);

/* The server's state, and no figures: all that is shown without a login. */
json_object *panels_state(const struct server_monitor *monitor);

/* The same with its figures and charts. */
json_object *panels_node(const struct server_monitor *monitor);
