/* Turns a message into commands, by a map. */
#pragma once

#include "net/connectors/mapping/change_record.h"

/* What one message may become, which leaves it room in one request. */
#define COMMANDS_BYTES_MAX (3 * MIB)

enum translation {
    TRANSLATED,      /* into any number of commands, perhaps none */
    UNTRANSLATABLE,  /* this message never can be */
    FORMAT_UNSTATED, /* it is a change record, and the map does not say how to read one */
};

/* It starts with translator_open(). The last fields are the outcome of the latest message. */
struct translator {
    const struct map *map;
    json_tokener *tokener;
    GString *scratch;

    struct buffer commands; /* each is a count and so many words, each after its size */
    size_t count, values;   /* of commands, and that they make in a SOURCE.APPLY */
    size_t resent_changes;  /* that were left out */
    struct failure reason;  /* unless it is TRANSLATED */
};

void translator_open(struct translator *translator, const struct map *map);
void translator_close(struct translator *translator);

/* Without `resends`, every change counts as new. */
enum translation translator_run(struct translator *translator, const struct message *message,
                                struct resends *resends);

/* Takes the first off some commands, which have at least one. */
struct bytes commands_take(struct bytes *commands);

/*
 * Spells commands as SOURCE.APPLY takes them or, with UNSET for the offset, as SOURCE.REPLAY does.
 * The values borrow from `commands`. Returns the end of them.
 */
hotshelf_value *commands_to_values(struct bytes commands, int64_t offset, hotshelf_value *values);
