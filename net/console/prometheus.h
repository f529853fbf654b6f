/* The server's figures in Prometheus's text format. docs/console.md lists them. */
#pragma once

#include "net/console/server_monitor.h"

#include <glib.h>

/* Whoever is not admitted gets only the state that /health gives. */
void prometheus_write(struct server_monitor *monitor, bool is_admitted, GString *out);
