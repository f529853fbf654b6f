/* Copies sorted sets from a running Redis. Each replaces the one of its name, at one instant. */
#pragma once

#include "hotshelf.h"
#include "net/address.h"

struct redis_source {
    struct address address;
    const char *pattern;
    const char *user, *password; /* optional */
    int64_t database;
};

/* Returns the exit status. */
int redis_copy(const struct redis_source *source, hotshelf *handle, bool checks_only);
