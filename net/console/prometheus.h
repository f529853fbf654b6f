/* The server's figures in Prometheus's text format. docs/console.md lists them. */
#pragma once

#include "net/console/server_monitor.h"

#include <glib.h>

/* Whoever is not admitted gets only the state that /health gives. */
void metrics_write(struct watch *watch, bool is_admitted, GString *out);
