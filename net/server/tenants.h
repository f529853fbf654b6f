/*
 * The tenants file: on each line a name, the hash of a token, and rights. A token is 256 random
 * bits, which nobody can guess, so one fast hash is enough and AUTH never stalls the server.
 */
#pragma once

#include "engine/command/rights.h"
#include "shm/base/failure.h"

#define TENANT_HASH_SIZE 32
#define TENANT_LINES_MAX 1000

/* One line. A tenant has several while it changes tokens. */
struct credential {
    struct tenant tenant;
    uint8_t hash[TENANT_HASH_SIZE];
};

struct tenants {
    struct credential *each;
    size_t count;
    char *text; /* which the names point into */
};

/* A failure names the line, but quotes none of it: a token may have been pasted there. */
int tenants_load(struct tenants *tenants, const char *path, struct failure *failure);
void tenants_free(struct tenants *tenants);

/* Each gives null if there is no such line. */
const struct credential *tenants_log_in(const struct tenants *tenants, struct bytes name,
                                        struct bytes token);
const struct credential *tenants_find(const struct tenants *tenants, struct bytes name,
                                      const uint8_t hash[TENANT_HASH_SIZE]);

/* The last line with that name, which a client's certificate logs in by. */
const struct credential *tenants_named(const struct tenants *tenants, struct bytes name);

struct tenant_token {
    char text[64];
};

/* Makes a random token, and appends its line, with no line end. `rights` is as in the file. */
int tenants_make_line(const char *name, const char *rights, struct buffer *line,
                      struct tenant_token *token, struct failure *failure);
