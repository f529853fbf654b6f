/* The change records of Debezium and Canal, which are JSON: their envelopes, rows and decimals. */
#pragma once

#include "net/connectors/mapping/map_file.h"
#include "net/connectors/mapping/resends.h"

/* MAP_DEBEZIUM, MAP_CANAL, or else MAP_JSON. */
enum map_format change_record_format(json_object *value);

/*
 * What is inside {schema, payload}, with its decimals and times made readable by that schema. Any
 * other value is returned as it is.
 */
json_object *debezium_unwrap(json_object *value);

/* These take an unwrapped record. */
bool debezium_is_ddl(json_object *record);
struct change debezium_change(json_object *record, struct bytes key);

/* Goes through a record's rows, by putting each in the place of the arrays `data` and `old`. */
struct canal_rows {
    json_object *record, *data, *old;
    uint64_t table, second; /* hashes */
    size_t next;
};

/* False, with nothing to close, if it names more of a primary key than any table can have. */
bool canal_open(struct canal_rows *rows, json_object *record);
bool canal_next(struct canal_rows *rows, struct change *change);
void canal_close(struct canal_rows *rows);
