#include "net/toolkit/target.h"

#include "net/client/shards/routing.h"
#include "net/toolkit/errors.h"
#include "net/toolkit/options.h"
#include "net/toolkit/shard_place.h"

#include <stdlib.h>

bool cli_target_option(struct cli_target *target, int flag)
{
    if (flag == CLI_FLAG_HOST)
        target->host = optarg;
    else if (flag == CLI_FLAG_PORT)
        target->port = (uint16_t)cli_integer("--port", 1, UINT16_MAX);
    else if (flag == CLI_FLAG_ATTACH)
        target->dir = optarg;
    else if (flag == CLI_FLAG_TENANT)
        target->tenant = optarg;
    else if (flag == CLI_FLAG_REQUIRE_LIVE)
        target->require_live = true;
    else if (flag == CLI_FLAG_NODES)
        target->nodes = optarg;
    else if (flag == CLI_FLAG_MAX_STALENESS)
        target->max_staleness_ms = cli_staleness();
    else if (flag == CLI_FLAG_CACERT)
        target->ca_file = optarg;
    else if (flag == CLI_FLAG_CERT || flag == CLI_FLAG_KEY)
        *(flag == CLI_FLAG_CERT ? &target->cert_file : &target->key_file) = optarg;
    target->tls |= flag >= CLI_FLAG_TLS;
    return flag >= CLI_FLAG_HOST;
}

static hotshelf *unless_failed(hotshelf *handle, int error)
{
    if (!error)
        return handle;
    cli_error(CLI_UNUSABLE, "%s", hotshelf_message(handle));
    hotshelf_close(handle);
    exit(CLI_UNUSABLE);
}

hotshelf *cli_target_open(const struct cli_target *target)
{
    if (target->dir && (target->host || target->port))
        exit(cli_error(CLI_UNUSABLE, "--attach cannot go with --host or --port"));
    if (target->nodes && (target->dir || target->host || target->port))
        exit(cli_error(CLI_UNUSABLE, "--nodes cannot go with --attach, --host or --port"));
    if (target->dir && target->tls)
        exit(cli_error(CLI_UNUSABLE, "--attach uses no network, so it cannot go with TLS"));
    hotshelf_options options = HOTSHELF_OPTIONS_INIT;
    options.tls = target->tls;
    options.tls_ca_file = target->ca_file;
    options.tls_cert_file = target->cert_file;
    options.tls_key_file = target->key_file;
    options.require_live = target->require_live;
    options.max_staleness_ms = target->max_staleness_ms;
    options.tenant = target->tenant;
    options.token = target->tenant ? cli_token("--tenant") : NULL;
    hotshelf *handle;
    int error = target->dir ? hotshelf_attach(&handle, target->dir, &options)
                : target->nodes
                    ? hotshelf_connect_cluster(&handle, target->nodes, &options)
                    : hotshelf_connect(&handle, target->host ? target->host : CLI_DEFAULT_HOST,
                                       target->port ? target->port : CLI_DEFAULT_PORT, &options);
    return unless_failed(handle, error);
}

hotshelf *cli_target_route(const struct cli_target *target, const char *shard)
{
    if (target->dir && shard)
        exit(cli_error(CLI_UNUSABLE, "--attach cannot go with --shard"));
    hotshelf *handle = cli_target_open(target);
    if (!target->dir && !target->nodes)
        unless_failed(handle, routing_start_if_sharded(handle));
    if (!shard)
        return handle;
    unless_failed(handle, hotshelf_shards(handle, &(const char *const *){NULL}, &(size_t){0}));
    hotshelf *own;
    int error = hotshelf_connect_shard(&own, handle, shard);
    hotshelf_close(handle);
    return unless_failed(own, error);
}

/* Shared memory can tell while the server is stopped. It has none to show while it loads. */
static bool is_attached_to_shard(const struct cli_target *target, hotshelf *handle)
{
    bool is_sharded = false;
    if (target->dir && !handle->attachment.segment.base)
        routing_ask_if_sharded(handle, &is_sharded);
    return is_sharded || shard_place_is_attached(&handle->attachment);
}

hotshelf *cli_target_route_all(const struct cli_target *target, const char *shard)
{
    hotshelf *handle = cli_target_route(target, shard);
    if (!is_attached_to_shard(target, handle))
        return handle;
    hotshelf_close(handle);
    exit(cli_error(CLI_UNUSABLE,
                   "--attach reaches only one shard of this cluster; give --port or --nodes"));
}
