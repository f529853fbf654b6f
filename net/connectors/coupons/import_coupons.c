/* A row is a coupon's whole definition. The server itself checks each, with DEFINE's CHECK. */
#include "net/connectors/coupons/coupon_files.h"
#include "net/toolkit/errors.h"

#include <inttypes.h>

struct coupons {
    bool may_hand_over; /* COUPON.OWNER is allowed */
};

/* A command that is queued has had its right checked. */
static void prepare(struct import *import)
{
    import_set_columns(import, coupon_files_coupon, COUPON_COLUMNS);
    const hotshelf_value args[] = {typed_word("coupon"), typed_word("tenant")};
    if (!import_ask(import, "MULTI", NULL, 0))
        return;
    ((struct coupons *)import->own)->may_hand_over =
        hotshelf_call(import->pipeline.handle, "COUPON.OWNER", args, COUNT_OF(args), NULL) == 0;
    import_ask(import, "DISCARD", NULL, 0);
}

/* `args` has room for two for each column. Returns how many there are. */
static size_t make_definition(const struct import *import, hotshelf_value *args)
{
    hotshelf_value *end = args;
    *end++ = import->values[COUPON_COLUMN_COUPON];
    for (size_t i = COUPON_COLUMN_STOCK; i < COUPON_COLUMN_PAUSED; i++) {
        const struct file_column *column = &coupon_files_coupon[i];
        if (!import_has(import, i))
            continue;
        *end++ = typed_word(column->name);
        *end++ = column->choices ? typed_word(column->choices[import->values[i].integer])
                                 : import->values[i];
    }
    return (size_t)(end - args);
}

static void check_row(struct import *import)
{
    const struct coupons *coupons = import->own;
    hotshelf *handle = import->pipeline.handle;
    hotshelf_value args[2 * COUPON_COLUMNS];
    size_t count = make_definition(import, args);
    args[count++] = typed_word("CHECK");
    int result = hotshelf_call(handle, "COUPON.DEFINE", args, count, NULL);
    if (result > 0)
        row_file_fault(&import->file, ROW_FILE_NO_COLUMN, "%s", hotshelf_message(handle));
    else if (result < 0)
        import_ask(import, "COUPON.DEFINE", args, count);
    struct bytes owner = import_text(import, COUPON_COLUMN_OWNER);
    if (owner.data && !coupons->may_hand_over &&
        !bytes_equal(owner, bytes_of(import->tenant ? import->tenant : "default")))
        row_file_fault(&import->file, COUPON_COLUMN_OWNER,
                       "only an administrator can define a coupon for %s; or use --ignore owner",
                       QUOTE(owner));
}

/* A pause comes at the same instant, so that nobody can claim a coupon that is to be paused. */
static void write_row(struct import *import)
{
    struct pipeline *pipeline = &import->pipeline;
    uint64_t line = import->file.line;
    hotshelf_value args[2 * COUPON_COLUMNS];
    size_t count = make_definition(import, args);
    pipeline_send(pipeline, "MULTI", NULL, 0, line);
    pipeline_send(pipeline, "COUPON.DEFINE", args, count, line);
    int64_t pause = import->values[COUPON_COLUMN_PAUSED].integer % FILE_PAUSES;
    args[1] = typed_word("ALL");
    if (pause != FILE_RUNNING)
        pipeline_send(pipeline, "COUPON.PAUSE", args, pause == FILE_ALL_PAUSED ? 2 : 1, line);
    args[1] = import->values[COUPON_COLUMN_OWNER];
    if (import_has(import, COUPON_COLUMN_OWNER) &&
        ((const struct coupons *)import->own)->may_hand_over)
        pipeline_send(pipeline, "COUPON.OWNER", args, 2, line);
    pipeline_send(pipeline, "EXEC", NULL, 0, line);
}

static int report(struct import *import)
{
    printf("coupons defined: %" PRIu64 "\n", import->rows);
    return CLI_OK;
}

const struct importer import_coupons = {"coupons",       NULL,      sizeof(struct coupons),
                                        prepare,         check_row, .write_row = write_row,
                                        .report = report};
