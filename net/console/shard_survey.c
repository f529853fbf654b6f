#include "net/console/shard_survey.h"

#include "net/client/shards/routing.h"
#include "net/toolkit/json.h"
#include "net/toolkit/words.h"

#define ASKED_AT_ONCE 32

struct question {
    hotshelf *node;
    json_object *answer;
};

/* "a:1\r\nb:2", or "a=1,b=2". The values stay text, as a node's id is too long for JavaScript. */
static json_object *fields_of(const char *text, const char *between, char within)
{
    json_object *fields = json_object_new_object();
    g_auto(GStrv) pairs = g_strsplit(text, between, 0);
    for (char **pair = pairs; *pair; pair++) {
        char *value = strchr(*pair, within);
        if (!value)
            continue;
        *value++ = 0;
        if (within == ':' && g_regex_match_simple("^(shard_move|(slave|remote)\\d+)$", *pair, 0, 0))
            json_object_object_add(fields, *pair, *value ? fields_of(value, ",", '=') : NULL);
        else
            json_add_text(fields, *pair, value);
    }
    return fields;
}

static void ask(void *item, void *context)
{
    (void)context;
    struct question *question = item;
    const hotshelf_value *reply;
    if (words_call(question->node, WORDS_OF("INFO", "replication", "cluster"), &reply)) {
        json_add_text(question->answer, "error", hotshelf_message(question->node));
        return;
    }
    g_autofree char *text = g_utf8_make_valid(reply->bytes.data, (gssize)reply->bytes.size);
    json_object_object_add(question->answer, "info", fields_of(text, "\r\n", ':'));
}

/* The first and last slot of each. */
static json_object *ranges_of(const struct slot_map *map, size_t place)
{
    json_object *ranges = json_object_new_array();
    for (int32_t first = 0, slot = 0; slot < HASH_SLOTS; slot++) {
        if (slot + 1 < HASH_SLOTS && map->owners[slot + 1] == map->owners[slot])
            continue;
        if (map->owners[slot] == place) {
            json_object *range = json_object_new_array();
            json_object_array_add(range, json_object_new_int(first));
            json_object_array_add(range, json_object_new_int(slot));
            json_object_array_add(ranges, range);
        }
        first = slot + 1;
    }
    return ranges;
}

static json_object *shard_of(const struct slot_map *map, size_t place)
{
    const struct mapped_shard *shard = &map->shards[place];
    json_object *object = json_object_new_object();
    json_add_text(object, "name", shard->name);
    json_object_object_add(object, "has_catalog", json_object_new_boolean(place == map->catalog));
    json_object_object_add(object, "drained", json_object_new_boolean(shard->is_drained));
    json_object_object_add(object, "slots", json_object_new_int64(shard->slot_count));
    json_object_object_add(object, "ranges", ranges_of(map, place));
    json_add_text(object, "leader", shard->leader.port ? address_text(&shard->leader).text : NULL);
    return object;
}

/* A handle serves one thread, and the map may have an address twice while a node is replaced. */
static json_object *plan_questions(struct shard_client *client, const struct mapped_shard *shard,
                                   GHashTable *questions)
{
    json_object *nodes = json_object_new_array();
    for (size_t i = 0; i < shard_node_count(shard); i++) {
        hotshelf *node = shard_client_node(client, shard_node(shard, i));
        if (g_hash_table_contains(questions, node))
            continue;
        struct question question = {node, json_object_new_object()};
        json_add_text(question.answer, "address", address_text(shard_node(shard, i)).text);
        json_object_array_add(nodes, question.answer);
        g_hash_table_insert(questions, node, g_memdup2(&question, sizeof question));
    }
    return nodes;
}

static void push_question(void *node, void *question, void *pool)
{
    (void)node;
    g_thread_pool_push(pool, question, NULL);
}

json_object *shard_survey_run(struct shard_client *client, int *result, struct failure *failure)
{
    struct router *router = routing_router(client->handle);
    if ((*result = router_refresh(router))) {
        fail(failure, 0, "no node gives the map: %s", hotshelf_message(client->handle));
        return NULL;
    }
    g_autoptr(GHashTable) questions = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    json_object *shards = json_object_new_array();
    for (size_t place = 0; place < router->map.count; place++) {
        json_object *shard = shard_of(&router->map, place);
        json_object_object_add(shard, "nodes",
                               plan_questions(client, &router->map.shards[place], questions));
        json_object_array_add(shards, shard);
    }
    /* Side by side, so that the waits for silent nodes do not add up. */
    GThreadPool *pool = g_thread_pool_new(ask, NULL, ASKED_AT_ONCE, FALSE, NULL);
    g_hash_table_foreach(questions, push_question, pool);
    g_thread_pool_free(pool, FALSE, TRUE);
    return shards;
}
