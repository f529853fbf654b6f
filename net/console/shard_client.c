#include "net/console/shard_client.h"

#include "net/client/shards/routing.h"
#include "net/io/time.h"
#include "net/toolkit/words.h"

#include <errno.h>
#include <sodium.h>

#define WAIT_MS 1000

static void close_handle(void *handle)
{
    hotshelf_close(handle);
}

struct shard_client *shard_client_create(const char *tenant, const char *token)
{
    struct shard_client *client = g_new(struct shard_client, 1);
    *client = (struct shard_client){
        g_strdup(tenant), g_strdup(token), time_steady_ms(),
        .nodes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, close_handle)};
    return client;
}

void shard_client_destroy(struct shard_client *client)
{
    g_hash_table_unref(client->nodes);
    hotshelf_close(client->handle);
    if (client->token)
        explicit_bzero(client->token, strlen(client->token));
    g_free(client->token);
    g_free(client->tenant);
    g_free(client);
}

bool shard_client_has_login(const struct shard_client *client, const char *tenant,
                            const char *token)
{
    if (!tenant || !client->tenant)
        return !tenant && !client->tenant;
    return strcmp(tenant, client->tenant) == 0 && strlen(token) == strlen(client->token) &&
           sodium_memcmp(token, client->token, strlen(token)) == 0;
}

int shard_client_connect(struct shard_client *client, const struct cli_target *target,
                         struct failure *failure)
{
    if (client->handle)
        return 0;
    hotshelf_options options = HOTSHELF_OPTIONS_INIT;
    options.timeout_ms = WAIT_MS;
    options.tenant = client->tenant;
    options.token = client->token;
    options.tls = target->tls;
    options.tls_ca_file = target->ca_file;
    options.tls_cert_file = target->cert_file;
    options.tls_key_file = target->key_file;
    hotshelf *handle;
    int result = hotshelf_connect_cluster(&handle, target->nodes, &options);
    if (result)
        fail(failure, 0, "cannot reach the cluster: %s", hotshelf_message(handle));
    else if (!routing_router(handle))
        result = fail(failure, -EINVAL, "the nodes %s are not of a sharded cluster", target->nodes);
    if (result)
        hotshelf_close(handle);
    else
        client->handle = handle;
    return result;
}

int shard_client_describe_login(struct shard_client *client, char **row)
{
    struct router *router = routing_router(client->handle);
    const hotshelf_value *reply = NULL;
    int result = -EAGAIN;
    /* The home moves on after each failure. */
    for (size_t i = 0; i < router->map.count && router_may_pass(result); i++)
        result = router_call(router, router->home, "CLIENT", (hotshelf_value[]){typed_word("INFO")},
                             1, &reply);
    *row = g_strndup(typed_text(reply).data, typed_text(reply).size);
    return result;
}

int shard_client_list(struct shard_client *client, char ***names, struct failure *failure)
{
    struct router *router = routing_router(client->handle);
    int result = router_refresh(router);
    if (result)
        return fail(failure, result, "no node gives the map: %s", hotshelf_message(client->handle));
    *names = g_new0(char *, router->map.count + 1);
    for (size_t i = 0, count = 0; i < router->map.count; i++)
        if (slot_map_is_in_use(&router->map, i) || router->map.shards[i].running_nodes > 0)
            (*names)[count++] = g_strdup(router->map.shards[i].name);
    return 0;
}

/* With no name, from the catalog's shard. */
static int read_shard(struct router *router, const char *name, const char *command,
                      const hotshelf_value *args, size_t count, const hotshelf_value **reply)
{
    struct retries retries = {0};
    int result;
    do {
        size_t place =
            name ? slot_map_find_name(&router->map, bytes_of(name)) : router->map.catalog;
        result = router_call(router, place, command, args, count, reply);
    } while (router_may_pass(result) && router_try_again(router, &retries));
    return result;
}

int shard_client_read(struct shard_client *client, const char *shard, const char *command,
                      const hotshelf_value *args, size_t count, const hotshelf_value **reply,
                      struct failure *failure)
{
    hotshelf *handle = client->handle;
    /* Any shard would answer these, but one that is cut off from the catalog's gives old counts. */
    bool is_of_catalog =
        strcmp(command, "COUPON.STATUSES") == 0 || strcmp(command, "COUPON.INFO") == 0;
    int result = shard || is_of_catalog
                     ? read_shard(routing_router(handle), shard, command, args, count, reply)
                     : hotshelf_call(handle, command, args, count, reply);
    return result ? fail(failure, result, "%s", hotshelf_message(handle)) : 0;
}

hotshelf *shard_client_node(struct shard_client *client, const struct address *node)
{
    struct address_text key = address_text(node);
    hotshelf *handle = g_hash_table_lookup(client->nodes, key.text);
    if (!handle) {
        int error = handle_create_like(&handle, client->handle, node->host, node->port);
        INVARIANT(error == 0); /* only memory can be lacking */
        g_hash_table_insert(client->nodes, g_strdup(key.text), handle);
    }
    return handle;
}
