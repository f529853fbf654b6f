/* The messages that a Redis Sentinel publishes as a cluster changes, such as +switch-master. */
#pragma once

#include "net/failover/topology.h"

struct server;

/* Publishes one for each difference, unless `last` has no leader. */
void sentinel_events_publish(struct server *server, const char *cluster_name,
                             const struct topology *last, const struct topology *next);
