/* Copies sorted sets from a running Redis. Each replaces the one of its name, at one instant. */
#pragma once

#include "hotshelf.h"
#include "net/connectors/redis/redis_source.h"

/* Opens and closes the source. Returns the exit status. */
int redis_copy(struct redis_source *source, const char *pattern, hotshelf *handle,
               bool checks_only);
