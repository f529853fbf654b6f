/* A map file, parsed and checked against the command table. docs/kafka.md has its syntax. */
#pragma once

#include "engine/command/command_table.h"
#include "net/connectors/mapping/map_field.h"
#include "shm/base/failure.h"

#define MAP_BYTES_MAX MIB

enum map_format { MAP_UNSTATED, MAP_JSON, MAP_DEBEZIUM, MAP_CANAL };

enum map_comparison { MAP_EQUALS, MAP_DIFFERS, MAP_EXISTS };

struct map_test {
    struct map_field *field;
    enum map_comparison comparison;
    char *value; /* null for `null` */
};

/* Some text and then perhaps a field. A word is one or more of these. */
struct map_part {
    GString *text;
    struct map_field *field;
    bool ends_word;
};

struct map_rule {
    size_t line;
    bool is_for_tombstones;
    GArray *tests; /* all must hold */
    const struct command *command;
    GArray *parts;
    uint32_t words; /* with the command's name */
    /* If not zero, the word that begins a list where an option could stand as well. */
    uint32_t ambiguous_word;
};

struct map {
    enum map_format format;
    GArray *rules;
    bool reads_key_json;
    struct command_table table;
};

static inline bool map_reads_changes(const struct map *map)
{
    return map->format == MAP_DEBEZIUM || map->format == MAP_CANAL;
}

/* Each returns null, and says which line is wrong and why. */
struct map *map_parse(struct bytes text, struct failure *failure);
struct map *map_load(const char *path, struct failure *failure);

void map_free(struct map *map);
