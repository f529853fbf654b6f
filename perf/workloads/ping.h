/* PING, which costs only what every request does: the sockets, the protocol and the turn. */
#pragma once

#include "perf/harness/load.h"

extern const struct load ping_load;
