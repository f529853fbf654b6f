#include "net/console/data_source.h"

const hotshelf_value *data_source_read(struct data_source *source, const char *command,
                                       hotshelf_value *args, size_t count)
{
    const hotshelf_value *reply = NULL;
    if (router_may_pass(source->result))
        return NULL;
    if (source->shards) {
        source->result = shard_client_read(source->shards, source->shard, command, args, count,
                                           &reply, &source->failure);
        return source->result ? NULL : reply;
    }
    reply = server_monitor_read(source->monitor, command, args, count);
    source->result = source->monitor->read_result;
    source->failure = source->monitor->read_failure;
    return reply;
}

char **data_source_list_shards(struct data_source *source)
{
    if (!source->shards)
        return g_strdupv((char *[]){(char *)"", NULL});
    char **names = NULL;
    if (source->result == 0)
        source->result = shard_client_list(source->shards, &names, &source->failure);
    return names;
}
