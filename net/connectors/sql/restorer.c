#include "net/connectors/sql/restorer.h"

#include "engine/values/status.h"

#include <inttypes.h>

#define REPORTED_MAX 20

/* A PUT that replies 0 has found its grant there already, which on a blank server cannot be right.
 */
enum { EXPECTS_ANYTHING, EXPECTS_STORED };

void restorer_refuse(struct restorer *restorer, struct bytes cause)
{
    if (restorer->refused++ < REPORTED_MAX)
        cli_error(CLI_OK, "not restored: %.*s", (int)cause.size, cause.data);
}

static int take_reply(struct pipeline *pipeline, const hotshelf_value *reply, uint64_t expects)
{
    struct restorer *restorer = OWNER_OF(pipeline, struct restorer, pipeline);
    struct bytes error = {reply->bytes.data, reply->bytes.size};
    if (reply->type != HOTSHELF_ERROR) {
        if (expects != EXPECTS_STORED || typed_integer(reply) != 0)
            return 0;
        error = BYTES("a grant has the same request_id as another of that user and coupon");
    }
    hotshelf_status status = status_of_error(error);
    if (status == HOTSHELF_OOM || status == HOTSHELF_TRYAGAIN || status == HOTSHELF_READONLY ||
        status == HOTSHELF_NOPERM || status == HOTSHELF_MOVED || status == HOTSHELF_CLUSTERDOWN ||
        status == HOTSHELF_INCOMPLETE)
        return (int)status;
    restorer_refuse(restorer, error);
    return 0;
}

void restorer_init(struct restorer *restorer, struct mirror *mirror)
{
    restorer->mirror = mirror;
    restorer->pipeline.handle = mirror->entry;
    restorer->pipeline.take = take_reply;
    restorer->args = g_array_new(FALSE, FALSE, sizeof(hotshelf_value));
    restorer->texts = g_string_chunk_new(KIB);
}

void restorer_free(struct restorer *restorer)
{
    g_array_unref(restorer->args);
    g_string_chunk_free(restorer->texts);
}

void restorer_add(struct restorer *restorer, const hotshelf_value *values, size_t count)
{
    g_array_append_vals(restorer->args, values, (guint)count);
}

hotshelf_value restorer_duration(struct restorer *restorer, int64_t duration_ms)
{
    char text[32];
    g_snprintf(text, sizeof text, "%" PRId64 "ms", duration_ms);
    return sql_value_keep(typed_word(text), restorer->texts);
}

void restorer_add_options(struct restorer *restorer, const struct table *table,
                          const hotshelf_value *row)
{
    for (size_t i = 0; i < table->shared; i++) {
        const struct column *column = &table->columns[i];
        bool is_duration = column->type == SQL_DURATION && row[i].type == HOTSHELF_INTEGER;
        if (column->keyword && row[i].type != HOTSHELF_NULL)
            ADD(restorer, typed_word(column->keyword),
                is_duration ? restorer_duration(restorer, row[i].integer) : row[i]);
    }
}

static bool check_pipeline(struct restorer *restorer)
{
    const struct pipeline *pipeline = &restorer->pipeline;
    return pipeline->result == 0 || (pipeline->result < 0 ? mirror_fail : mirror_stop)(
                                        restorer->mirror, "%s", pipeline->message);
}

bool restorer_send(struct restorer *restorer, const char *command)
{
    GArray *args = restorer->args;
    pipeline_send(&restorer->pipeline, command, (const hotshelf_value *)(void *)args->data,
                  args->len,
                  strcmp(command, "COUPON.PUT") == 0 ? EXPECTS_STORED : EXPECTS_ANYTHING);
    g_array_set_size(args, 0);
    g_string_chunk_clear(restorer->texts);
    return check_pipeline(restorer);
}

bool restorer_drain(struct restorer *restorer)
{
    pipeline_drain(&restorer->pipeline);
    return check_pipeline(restorer);
}

struct counting {
    int64_t *count;
    row_taker *take;
    void *context;
};

static bool count_row(const struct table *table, const hotshelf_value *row, void *context)
{
    struct counting *counting = context;
    ++*counting->count;
    return counting->take(table, row, counting->context);
}

bool restorer_read(struct restorer *restorer, size_t table, const struct clause *clause,
                   row_taker *take, void *context)
{
    bool is_well = table_read(&restorer->mirror->database, &tables[table], clause, count_row,
                              &(struct counting){&restorer->counts[table], take, context});
    return check_pipeline(restorer) && is_well;
}
