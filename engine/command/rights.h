/* What a tenant may do, and which right each row of the command table needs. */
#pragma once

#include "engine/command/command.h"

/* A set of rights has a bit for each. Those of a domain go by its number, as in opcodes. */
#define RIGHT_ADMIN 1U
#define RIGHT_CHECKOUT 2U
#define RIGHT_REPLICATE 4U
#define RIGHT_NONE (1U << 28) /* for a row that every tenant may run */
#define RIGHT_SHARD (1U << 29)
#define RIGHT_RISK (1U << 30)
#define RIGHT_STOREFRONT (1U << 31)
#define RIGHT_READ(domain) (1U << 2 * (domain))
#define RIGHT_WRITE(domain) (2U << 2 * (domain))

#define TENANT_NAME_MAX 64

struct tenant {
    struct bytes name;
    uint32_t rights;
};

/*
 * The tenant to whose own things a request is confined. None if there are no tenants, or if it has
 * any of the rights `wider`, as an administrator has all.
 */
static inline struct bytes rights_confined_to(const struct request *request, uint32_t wider)
{
    const struct tenant *tenant = request->tenant;
    return tenant && !(tenant->rights & wider) ? tenant->name : (struct bytes){0};
}

struct right {
    const char *word; /* as the tenants file has it */
    uint32_t right, implied;
    const char *help; /* what it allows */
};

/* Each right in turn, from zero. Null after the last. */
const struct right *rights_describe(size_t index);

/* The rights that a word such as "todo:write" gives, with those that it implies; or zero. */
uint32_t rights_of_word(struct bytes word);

/* Lists those words, for a message. */
extern const char rights_usage[];

/* Refuses with NOPERM, naming what is lacking, unless the request's tenant may run its command. */
hotshelf_status rights_check(const struct request *request, struct refusal *refusal);

/* The same unless it may read sorted sets: for WATCH, which is a command of the connection. */
hotshelf_status rights_require_sets(const struct request *request, struct refusal *refusal);
