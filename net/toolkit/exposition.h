/* Writes figures in Prometheus's text format. Each name gets the prefix hotshelf_. */
#pragma once

#include "hotshelf.h"
#include "shm/base/bytes.h"

#include <glib.h>

#define EXPOSITION_TYPE "text/plain; version=0.0.4; charset=utf-8"

struct exposition {
    GString *out;
    const char *family;
    bool is_complete; /* for the caller, who clears it if some figure could not be read */
};

struct label {
    const char *name;
    struct bytes value;
};

#define LABELS(...) ((const struct label[]){__VA_ARGS__, {0}})
#define NO_LABELS ((const struct label[]){{0}})

/* Starts a metric family. Its name's suffix gives its type. */
void exposition_begin(struct exposition *page, const char *name, const char *help);

/* For a family whose name ends in _seconds, `value` is in milliseconds. */
void exposition_put(struct exposition *page, const struct label *labels, int64_t value);

/* The same with a suffix, such as a histogram's _sum. */
void exposition_put_part(struct exposition *page, const char *suffix, const struct label *labels,
                         hotshelf_decimal value);

/* A family of one figure. Leaves out what is UNSET. */
void exposition_put_single(struct exposition *page, const char *name, int64_t value,
                           const char *help);
