/*
 * What panels are made of. A panel is a JSON object of parts. A part is false if the visitor has no
 * right to it, null if there is no such thing, and {"unread": cause} if it could not be read.
 */
#pragma once

#include "net/console/data_source.h"
#include "net/console/panel_query.h"
#include "net/toolkit/json.h"

typedef json_object *panel_reader(struct data_source *source, const struct panel_query *query);

/* For the last read, which failed. */
json_object *part_placeholder(const struct data_source *source);

/* The reply, or a placeholder. */
json_object *part_read(struct data_source *source, const char *command, hotshelf_value *args,
                       size_t count);

/* A new panel with one part. */
json_object *panel_of(const char *key, json_object *part);

/* Adds the fields of a map to `object`. */
void part_merge(json_object *object, const hotshelf_value *map);

/* Makes text of the integers that JavaScript would round. */
void panel_quote_large_integers(json_object *panel);
