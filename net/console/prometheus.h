/* The server's figures in Prometheus's text format. docs/console.md lists them. */
#pragma once

#include "net/console/server_monitor.h"

#include <glib.h>

/* Whoever is not admitted gets only the state that /health gives. `own_expires_ms` is that of the
 * console's certificate, or zero. */
void prometheus_write(struct server_monitor *monitor, bool is_admitted, int64_t own_expires_ms,
                      GString *out);
