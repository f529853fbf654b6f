/* Commands as words with spaces between, for tests that call the engine without a server. */
#pragma once

#include "engine/command/command_table.h"
#include "engine/runtime/engine_private.h"
#include "engine/runtime/replica.h"

/* It borrows from itself, so it must not move. */
struct line {
    char *text;
    hotshelf_value *values;
    struct request request;
};

/* Aborts unless the words are a command's. */
void line_parse(struct line *line, const struct command_table *table, const char *text);
void line_free(struct line *line);

/* A reply in the binary protocol, and its values. */
struct answer {
    struct buffer frame, values;
};

struct reply answer_begin(struct answer *answer);
const hotshelf_value *answer_decode(struct answer *answer);
void answer_free(struct answer *answer);

/* The value under a map's key, which must be there. */
const hotshelf_value *answer_field(const hotshelf_value *map, const char *key);
bool answer_is(const hotshelf_value *value, const char *text);
