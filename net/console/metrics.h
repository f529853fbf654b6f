/* The server's figures in Prometheus's text format. docs/console.md lists them. */
#pragma once

#include "net/console/watch.h"

#include <glib.h>

void metrics_write(struct watch *watch, GString *out);
