/* The input is a column's type, and then a value: read as a database's text, and stored as a name.
 */
#include "fuzz/fuzz.h"
#include "net/connectors/tables/sql_values.h"
#include "net/toolkit/decoded.h"
#include "net/toolkit/words.h"

/* What is stored must be text that any database takes, and must read back the same. */
static void check_round_trip(enum column_type type, hotshelf_value value, GStringChunk *texts)
{
    hotshelf_value stored = sql_value_of(type, value, texts);
    struct bytes text = decoded_bytes(&stored);
    INVARIANT(g_utf8_validate_len(text.data, text.size, NULL));
    hotshelf_value read = sql_value_read(type, text, texts);
    INVARIANT(sql_value_hash(&read, 0) == sql_value_hash(&value, 0));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes input = {(const char *)data, size};
    enum column_type type = (enum column_type)(fuzz_take(&input, 1) % SQL_TYPES);
    g_autoptr(GStringChunk) texts = g_string_chunk_new(KIB);
    g_autoptr(GString) shown = g_string_new("");
    input.data = input.data ? input.data : "";
    sql_value_print(shown, type, sql_value_read(type, input, texts), "NULL");
    INVARIANT(g_utf8_validate_len(shown->str, shown->len, NULL) &&
              !strpbrk(shown->str, "\r\n\x1b"));
    check_round_trip(SQL_NAME, words_arg(input), texts);
    int64_t time_ms = (int64_t)(fuzz_take(&input, sizeof time_ms) % (TIME_MAX_MS + 1));
    check_round_trip(SQL_TIME, hotshelf_arg_integer(time_ms), texts);
    check_round_trip(SQL_DATE, hotshelf_arg_integer(time_ms / DAY_MS), texts);
    return 0;
}
