/* librdkafka's settings: ours, and the user's from --kafka and --kafka-file. */
#pragma once

#include <glib.h>
#include <librdkafka/rdkafka.h>
#include <stdbool.h>

struct kafka_setting {
    const char *key, *value;
    bool is_fixed; /* a promise rests on it, so the user may not change it */
};

/* These add "KEY=VALUE" strings to `given`. They exit on a mistake, and never print a value. */
void settings_add(GPtrArray *given, const char *setting);
void settings_add_file(GPtrArray *given, const char *path);

/* `ours` ends with a null key. Exits if librdkafka refuses one. */
rd_kafka_conf_t *settings_make(const struct kafka_setting *ours, const GPtrArray *given);
