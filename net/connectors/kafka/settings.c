#include "net/connectors/kafka/settings.h"

#include "engine/values/status.h"
#include "net/toolkit/errors.h"
#include "net/toolkit/text_file.h"

#define FILE_BYTES_MAX MIB

void settings_add(GPtrArray *given, const char *setting)
{
    if (!strchr(setting, '='))
        exit(cli_error(CLI_UNUSABLE, "--kafka takes KEY=VALUE, such as security.protocol=ssl"));
    g_ptr_array_add(given, g_strdup(setting));
}

void settings_add_file(GPtrArray *given, const char *path)
{
    struct buffer text = {0};
    struct failure failure;
    g_auto(GStrv) lines = text_file_read(path, FILE_BYTES_MAX, &text, &failure)
                              ? NULL
                              : text_file_lines(buffer_from(&text, 0), &failure);
    buffer_free(&text);
    if (!lines)
        exit(cli_error(CLI_UNUSABLE, "%s: %s", path, failure.text));
    for (size_t i = 0; lines[i]; i++) {
        if (strchr("#!", *lines[i])) /* or it is empty */
            continue;
        if (!strchr(lines[i], '='))
            exit(cli_error(CLI_UNUSABLE, "%s: line %zu is not KEY=VALUE", path, i + 1));
        settings_add(given, lines[i]);
    }
}

static void set(rd_kafka_conf_t *conf, const char *key, const char *value)
{
    char cause[512];
    if (rd_kafka_conf_set(conf, key, value, cause, sizeof cause) != RD_KAFKA_CONF_OK)
        exit(cli_error(CLI_UNUSABLE, "the Kafka setting %s is refused: %s", QUOTE(bytes_of(key)),
                       cause));
}

/* librdkafka also takes a topic's settings after this prefix. */
static bool is_same_key(const char *given, const char *ours)
{
    return strcmp(given + (g_str_has_prefix(given, "topic.") ? strlen("topic.") : 0), ours) == 0;
}

rd_kafka_conf_t *settings_make(const struct kafka_setting *ours, const GPtrArray *given)
{
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    for (const struct kafka_setting *our = ours; our->key; our++)
        set(conf, our->key, our->value);
    for (guint i = 0; i < given->len; i++) {
        g_auto(GStrv) pair = g_strsplit(given->pdata[i], "=", 2);
        const char *key = g_strstrip(pair[0]);
        const char *value = g_strchug(pair[1]);
        for (const struct kafka_setting *our = ours; our->key; our++)
            if (our->is_fixed && is_same_key(key, our->key) && strcmp(value, our->value) != 0)
                exit(cli_error(CLI_UNUSABLE,
                               "the Kafka setting %s must stay %s, or messages could be lost",
                               our->key, QUOTE(bytes_of(our->value))));
        set(conf, key, value);
    }
    return conf;
}
