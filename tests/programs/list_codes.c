/*
 *     list-codes [DIR]
 *
 * Prints the code of each fact in a data directory's log, and of each record in its checkpoint.
 * Without a directory, prints all that this release can write.
 */
#include "engine/checkpoint/loader.h"
#include "engine/wal/directory.h"
#include "engine/wal/recovery.h"

#include <stdio.h>

static struct loader loader;

static int list(struct bytes input, bool in_checkpoint)
{
    while (input.size > 0) {
        uint8_t code = (uint8_t)input.data[0];
        const struct fact_type *type =
            in_checkpoint ? loader.table.types[code] : state_fact_type(code);
        alignas(8) char fact[FACT_STRUCT_MAX];
        INVARIANT(type && fact_decode(type, &input, fact) == 0);
        printf("%s 0x%02x\n", in_checkpoint ? "record" : "fact", code);
    }
    return 0;
}

static int list_records(struct recovery_sink *sink, struct bytes records)
{
    (void)sink;
    return list(records, true);
}

static int list_facts(struct recovery_sink *sink, const struct batch_header *header,
                      struct bytes facts)
{
    (void)sink;
    (void)header;
    return list(facts, false);
}

int main(int argc, char **argv)
{
    loader_init(&loader, NULL);
    for (unsigned code = 0; argc < 2 && code <= UINT8_MAX; code++) {
        if (loader.table.types[code])
            printf("record 0x%02x\n", code);
        if (state_fact_type((uint8_t)code))
            printf("fact 0x%02x\n", code);
    }
    if (argc < 2)
        return 0;
    struct directory directory;
    struct failure failure;
    if (directory_open(&directory, argv[1], DIRECTORY_SHARED, &failure) ||
        recovery_run(&(struct recovery){0}, &directory.files,
                     &(struct recovery_sink){list_records, list_facts}, &failure)) {
        fprintf(stderr, "%s\n", failure.text);
        return 1;
    }
    return 0;
}
