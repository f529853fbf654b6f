/*
 * What the console's page shows, as JSON. A part that could not be read is null, and one that
 * the visitor has no right to is false.
 */
#pragma once

#include "net/console/server_monitor.h"

#include <json.h>

/* The server's state, and no figures: all that is shown without a login. */
json_object *panels_state(const struct server_monitor *monitor);

/* Boards and coupons are listed from these names on, which may be empty. */
json_object *panels_overview(struct server_monitor *monitor, struct bytes first_board,
                             struct bytes first_coupon);

json_object *panels_user(struct server_monitor *monitor, struct bytes user);
