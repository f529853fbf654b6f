/*
 * cluster-client NODES TIMEOUT_MS [TENANT TOKEN]: a handle from hotshelf_connect_cluster(), for
 * tests/system/library_client.py. Each line of input is an action and its words. Each line of
 * output is JSON: the result of connecting, and then of each action.
 */
#include "hotshelf.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define WORDS_MAX 20000

struct client {
    hotshelf *handle;
    char *words[WORDS_MAX];
    hotshelf_value values[WORDS_MAX];
    hotshelf_read reads[WORDS_MAX];
    size_t count;
    int64_t events_left;
};

static void print_text(hotshelf_bytes text)
{
    putchar('"');
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        printf(byte < ' ' || byte > '~' || byte == '"' || byte == '\\' ? "\\u%04x" : "%c", byte);
    }
    putchar('"');
}

static void print_value(const hotshelf_value *value)
{
    bool is_map = value->type == HOTSHELF_MAP;
    if (value->type == HOTSHELF_LIST || is_map) {
        putchar(is_map ? '{' : '[');
        for (size_t i = 0; i < value->list.count * (is_map ? 2 : 1); i++) {
            fputs(i == 0 ? "" : is_map && i % 2 ? ":" : ",", stdout);
            print_value(&value->list.items[i]);
        }
        putchar(is_map ? '}' : ']');
    } else if (value->type == HOTSHELF_BYTES || value->type == HOTSHELF_ERROR) {
        fputs(value->type == HOTSHELF_ERROR ? "{\"refusal\":" : "", stdout);
        print_text(value->bytes);
        fputs(value->type == HOTSHELF_ERROR ? "}" : "", stdout);
    } else if (value->type == HOTSHELF_INTEGER) {
        printf("%" PRId64, value->integer);
    } else if (value->type == HOTSHELF_DECIMAL) {
        printf("%" PRId64 "e-%u", value->decimal.units, value->decimal.scale);
    } else if (value->type == HOTSHELF_REAL) {
        printf("%.17g", value->real);
    } else {
        fputs("null", stdout);
    }
}

static void print_result(const hotshelf *handle, int result, const hotshelf_value *reply)
{
    if (result == 0 || (result > 0 && reply)) {
        print_value(reply ? reply : &(hotshelf_value){HOTSHELF_NULL});
        return;
    }
    if (result > 0)
        fputs("{\"refusal\":", stdout);
    else
        printf("{\"errno\":%d,\"text\":", -result);
    print_text(hotshelf_str(hotshelf_message(handle)));
    putchar('}');
}

/* The reads have a semicolon after each. */
static void read_many(struct client *client)
{
    size_t count = 0;
    for (size_t at = 1, first = 1; at < client->count; at++) {
        if (strcmp(client->words[at], ";") != 0)
            continue;
        client->reads[count++] =
            (hotshelf_read){client->words[first], &client->values[first + 1], at - first - 1};
        first = at + 1;
    }
    hotshelf_read_many(client->handle, client->reads, count);
    putchar('[');
    for (size_t i = 0; i < count; i++) {
        fputs(i > 0 ? "," : "", stdout);
        print_result(client->handle, client->reads[i].status, client->reads[i].reply);
    }
    putchar(']');
}

/* It makes a call of its own, as a handler may. */
static int print_event(void *context, const hotshelf_event *event)
{
    struct client *client = context;
    const hotshelf_value *shard = hotshelf_field(event->whole, "shard");
    if (hotshelf_call(client->handle, "PING", NULL, 0, NULL) ||
        event->shard.size != (shard ? shard->bytes.size : 0))
        return -1;
    print_value(event->whole);
    putchar(',');
    return --client->events_left == 0;
}

/* TOPIC CONSUMER|- POSITION IDLE_MS MOST. It prints the events, the position and the result. */
static void follow(struct client *client)
{
    char **words = client->words;
    int64_t position = strtoll(words[3], NULL, 10);
    client->events_left = strtoll(words[5], NULL, 10);
    putchar('[');
    int result = hotshelf_events_follow(
        client->handle, words[1], words[2][0] == '-' ? (hotshelf_bytes){0} : hotshelf_str(words[2]),
        &position, (uint32_t)strtoul(words[4], NULL, 10), print_event, client);
    printf("%" PRId64 ",", position);
    print_result(client->handle, result, NULL);
    putchar(']');
}

static int desire_refs(void *context, hotshelf_bytes user, hotshelf_bytes kind,
                       hotshelf_desired *desired)
{
    (void)user;
    (void)kind;
    const struct client *client = context;
    for (size_t i = 3; i < client->count; i++)
        hotshelf_desire(desired, client->values[i].bytes, HOTSHELF_NO_TIME, (hotshelf_bytes){0});
    return 0;
}

/* USER KIND REF... It prints how many todos the user then has, by a typed call. */
static void reconcile(struct client *client)
{
    hotshelf_bytes user = client->values[1].bytes;
    size_t count = 0;
    int result = hotshelf_todo_reconcile(client->handle, user, client->values[2].bytes, NULL, false,
                                         desire_refs, client, NULL);
    if (result == 0)
        result = hotshelf_todo_list(client->handle, user, NULL, 0, &count);
    print_result(client->handle, result,
                 result ? NULL : &(hotshelf_value){HOTSHELF_INTEGER, {(int64_t)count}});
}

static void list_shards(struct client *client)
{
    const char *const *names;
    size_t count;
    int result = hotshelf_shards(client->handle, &names, &count);
    for (size_t i = 0; i < count; i++)
        client->values[i] = hotshelf_arg(hotshelf_str(names[i]));
    hotshelf_value list = {HOTSHELF_LIST, {.list = {client->values, count}}};
    print_result(client->handle, result, result ? NULL : &list);
}

/* With a clone or, given a name, with a handle to that shard. */
static void replace_handle(struct client *client)
{
    hotshelf *made;
    int result = client->count > 1 ? hotshelf_connect_shard(&made, client->handle, client->words[1])
                                   : hotshelf_clone(&made, client->handle);
    print_result(made, result, NULL);
    hotshelf_close(result ? made : client->handle);
    if (result == 0)
        client->handle = made;
}

static void act(struct client *client, const char *action)
{
    hotshelf *handle = client->handle;
    const hotshelf_value *args = client->values + 2;
    const hotshelf_value *reply = NULL;
    if (strcmp(action, "call") == 0 || strcmp(action, "receive") == 0) {
        int result = client->count > 1
                         ? hotshelf_call(handle, client->words[1], args, client->count - 2, &reply)
                         : hotshelf_receive(handle, &reply);
        print_result(handle, result, reply);
    } else if (strcmp(action, "send") == 0) {
        print_result(handle, hotshelf_send(handle, client->words[1], args, client->count - 2),
                     NULL);
    } else if (strcmp(action, "flush") == 0) {
        print_result(handle, hotshelf_flush(handle), NULL);
    } else if (strcmp(action, "liveness") == 0) {
        printf("%d", hotshelf_server_liveness(handle));
    } else {
        (strcmp(action, "read-many") == 0   ? read_many
         : strcmp(action, "follow") == 0    ? follow
         : strcmp(action, "reconcile") == 0 ? reconcile
         : strcmp(action, "shards") == 0    ? list_shards
                                            : replace_handle)(client);
    }
}

int main(int argc, char **argv)
{
    static struct client client;
    if (argc != 3 && argc != 5)
        return 2;
    hotshelf_options options = HOTSHELF_OPTIONS_INIT;
    options.timeout_ms = (uint32_t)strtoul(argv[2], NULL, 10);
    options.tenant = argv[3];
    options.token = argv[3] ? argv[4] : NULL;
    int result = hotshelf_connect_cluster(&client.handle, argv[1], &options);
    print_result(client.handle, result, NULL);
    char *line = NULL;
    for (size_t room = 0;
         puts("") >= 0 && fflush(stdout) == 0 && getline(&line, &room, stdin) > 0;) {
        client.count = 0;
        for (char *rest = line, *word;
             client.count < WORDS_MAX && (word = strtok_r(rest, " \n", &rest));) {
            client.values[client.count] = hotshelf_arg(hotshelf_str(word));
            client.words[client.count++] = word;
        }
        if (client.count > 0)
            act(&client, client.words[0]);
    }
    free(line);
    hotshelf_close(client.handle);
    return 0;
}
