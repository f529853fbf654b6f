/*
 * Finds names by any part, in any letter case. A request looks at a bounded number of names, in
 * short reads, and says where the next is to go on.
 */
#pragma once

#include "net/console/panel_parts.h"

#define SEARCH_NAMES_MAX 10000 /* for one request */
#define SEARCH_BATCH 500       /* for one read */

/* The query's search, readied for name_matches(). The caller frees it. */
GString *name_search_pattern(const struct panel_query *query);
bool name_matches(const GString *pattern, struct bytes name);

/* A command that takes FROM and LIMIT, and replies names, or lists or maps that begin with one. */
struct name_list {
    const char *part, *command;
    hotshelf_value args[3];
    size_t count;
    /* Optional: replaces a row by one that says more. It takes the row over, and may read. */
    json_object *(*expand)(struct data_source *source, hotshelf_value name, json_object *row);
};

/* A panel of the matching rows. If it has stopped short of the end, `next` is the FROM to go on. */
json_object *name_search_run(struct data_source *source, const struct panel_query *query,
                             const struct name_list *list);
