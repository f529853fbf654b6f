/* The servers that a connector talks to: one, or the leader of each shard. They are numbered. */
#pragma once

#include "net/client/shards/router.h"

struct servers {
    hotshelf *handle;      /* whose message says why a call has failed */
    struct router *router; /* null unless they are shards */
};

static inline size_t servers_count(const struct servers *servers)
{
    return servers->router ? servers->router->map.count : 1;
}

/* The shard's name, or null. */
static inline const char *servers_name(const struct servers *servers, size_t server)
{
    return servers->router ? servers->router->map.shards[server].name : NULL;
}

/* Whether it has slots or the catalog. */
bool servers_is_needed(const struct servers *servers, size_t server);

/* Whether it is needed or, if it is not, has a node that runs. */
bool servers_is_worth_asking(const struct servers *servers, size_t server);

/* As the library's own calls. Each server's replies come in order, and last until its next. */
int servers_send(const struct servers *servers, size_t server, const char *command,
                 const hotshelf_value *args, size_t count);
void servers_flush(const struct servers *servers);
int servers_receive(const struct servers *servers, size_t server, const hotshelf_value **reply);
int servers_call(const struct servers *servers, size_t server, const char *command,
                 const hotshelf_value *args, size_t count, const hotshelf_value **reply);

/* A call that does no harm if it runs twice. It is tried again while its failure may pass. */
int servers_insist(const struct servers *servers, size_t server, const char *command,
                   const hotshelf_value *args, size_t count, const hotshelf_value **reply);

/* With no reply owed: learns of moves and of new leaders. */
void servers_refresh(const struct servers *servers);
