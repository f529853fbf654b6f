/* Reads a source's dead letters. Each stays on the shard that made it, which gave it its id. */
#pragma once

#include "net/connectors/kafka/connector.h"
#include "net/connectors/mapping/translator.h"

struct letter_id {
    size_t server;
    int64_t id;
};

/* The server's first letter after that id, or null. It lasts until the next call. May exit. */
const hotshelf_value *letters_next(struct connector *connector, size_t server, int64_t after);

/* The same for the letter with that id. */
const hotshelf_value *letters_find(struct connector *connector, struct letter_id letter);

/* The message that a letter keeps, which borrows from it. */
struct message letters_message(const hotshelf_value *letter);

/* An array of struct letter_id: all that there are now, on the shard if one is named. May exit. */
GArray *letters_list(struct connector *connector, const char *shard);

/* The server of that shard, which is optional if there is just one. Or exits. */
size_t letters_server(const struct connector *connector, const char *shard);
