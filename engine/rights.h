/* What a tenant may do, and which right each row of the command table needs. */
#pragma once

#include "engine/command.h"

/* A set of rights has a bit for each. Those of a domain go by its number, as in opcodes. */
#define RIGHT_ADMIN 1U
#define RIGHT_CHECKOUT 2U
#define RIGHT_REPLICATE 4U
#define RIGHT_READ(domain) (1U << 2 * (domain))
#define RIGHT_WRITE(domain) (2U << 2 * (domain))

struct tenant {
    struct bytes name;
    uint32_t rights;
};

/* The rights that a word such as "todo:write" gives, with those that it implies; or zero. */
uint32_t rights_of_word(struct bytes word);

/* Lists those words, for a message. */
extern const char rights_usage[];

/* Refuses with NOPERM, naming what is lacking, unless the request's tenant may run its command. */
hotshelf_status rights_check(const struct request *request, struct refusal *refusal);
