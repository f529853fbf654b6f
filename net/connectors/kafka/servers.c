#include "net/connectors/kafka/servers.h"

bool servers_is_needed(const struct servers *servers, size_t server)
{
    const struct router *router = servers->router;
    return !router || router->map.shards[server].slot_count > 0 || router->map.catalog == server;
}

bool servers_is_worth_asking(const struct servers *servers, size_t server)
{
    return servers_is_needed(servers, server) ||
           servers->router->map.shards[server].running_nodes > 0;
}

int servers_send(const struct servers *servers, size_t server, const char *command,
                 const hotshelf_value *args, size_t count)
{
    return servers->router ? router_send(servers->router, server, command, args, count)
                           : hotshelf_send(servers->handle, command, args, count);
}

void servers_flush(const struct servers *servers)
{
    if (servers->router)
        router_flush(servers->router);
    else
        hotshelf_flush(servers->handle); /* a failure shows in the replies */
}

int servers_receive(const struct servers *servers, size_t server, const hotshelf_value **reply)
{
    if (!servers->router)
        return hotshelf_receive(servers->handle, reply);
    struct member_reply received;
    int result = router_receive(servers->router, server, &received);
    *reply = received.value;
    return result;
}

int servers_call(const struct servers *servers, size_t server, const char *command,
                 const hotshelf_value *args, size_t count, const hotshelf_value **reply)
{
    return servers->router ? router_call(servers->router, server, command, args, count, reply)
                           : hotshelf_call(servers->handle, command, args, count, reply);
}

int servers_insist(const struct servers *servers, size_t server, const char *command,
                   const hotshelf_value *args, size_t count, const hotshelf_value **reply)
{
    struct retries retries = {0};
    int result;
    while (router_may_pass(result = servers_call(servers, server, command, args, count, reply)) &&
           servers->router && router_try_again(servers->router, &retries))
        continue;
    return result;
}

void servers_refresh(const struct servers *servers)
{
    if (!servers->router)
        return;
    struct failure cause = servers->handle->failure;
    router_refresh(servers->router);
    servers->handle->failure = cause;
}
