#include "net/connectors/tables/sql_values.h"

#include "engine/values/real.h"
#include "net/toolkit/decoded.h"
#include "net/toolkit/words.h"

#include <time.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define ESCAPE "base64:"
#define TIME_FORM "0000-00-00 00:00:00.000"
#define DATE_SIZE strlen("0000-00-00")
#define SECONDS_SIZE strlen("0000-00-00 00:00:00")

static hotshelf_value keep(GStringChunk *texts, const char *data, size_t size)
{
    return words_arg(
        (struct bytes){g_string_chunk_insert_len(texts, size ? data : "", (gssize)size), size});
}

hotshelf_value sql_value_keep(hotshelf_value value, GStringChunk *texts)
{
    return value.type == HOTSHELF_BYTES ? keep(texts, value.bytes.data, value.bytes.size) : value;
}

static bool is_escaped(struct bytes text)
{
    return text.size >= strlen(ESCAPE) && memcmp(text.data, ESCAPE, strlen(ESCAPE)) == 0;
}

static hotshelf_value escape(struct bytes text, GStringChunk *texts)
{
    if (!is_escaped(text) && g_utf8_validate_len(text.data, text.size, NULL))
        return words_arg(text);
    g_autofree char *encoded = g_base64_encode((const guchar *)text.data, text.size);
    g_autofree char *whole = g_strconcat(ESCAPE, encoded, NULL);
    return keep(texts, whole, strlen(whole));
}

static hotshelf_value unescape(struct bytes text, GStringChunk *texts)
{
    if (!is_escaped(text) || text.size < strlen(ESCAPE "AA=="))
        return words_arg(text);
    char *copy = g_string_chunk_insert_len(texts, text.data + strlen(ESCAPE),
                                           (gssize)(text.size - strlen(ESCAPE)));
    gsize size = 0;
    if (strlen(copy) > 1)
        g_base64_decode_inplace(copy, &size);
    return words_arg((struct bytes){copy, size});
}

/* Where the numbers of TIME_FORM end, and how many digits each has. */
static const struct {
    uint8_t end, digits;
} time_parts[] = {{4, 4}, {7, 2}, {10, 2}, {13, 2}, {16, 2}, {19, 2}, {23, 3}};

static hotshelf_value write_time(int64_t time_ms, size_t size, GStringChunk *texts)
{
    time_ms = CLAMP(time_ms, -DAY_MS * 366, TIME_MAX_MS);
    time_t seconds = divide_down(time_ms, SECOND_MS);
    struct tm tm;
    gmtime_r(&seconds, &tm);
    int numbers[] = {tm.tm_year + 1900,
                     tm.tm_mon + 1,
                     tm.tm_mday,
                     tm.tm_hour,
                     tm.tm_min,
                     tm.tm_sec,
                     (int)(time_ms - seconds * SECOND_MS)};
    char text[] = TIME_FORM;
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        for (char *digit = text + time_parts[i].end; numbers[i] > 0; numbers[i] /= 10)
            *--digit = (char)('0' + numbers[i] % 10);
    return keep(texts, text, size);
}

/* PostgreSQL leaves out the fraction's last zeros, and adds the offset. */
static bool read_time(struct bytes text, size_t least, size_t most, int64_t *time_ms)
{
    if (text.size > SECONDS_SIZE && memcmp(text.data + text.size - 3, "+00", 3) == 0)
        text.size -= 3;
    if (text.size < least || text.size > most)
        return false;
    char whole[] = TIME_FORM;
    for (size_t i = 0; i < text.size; i++) {
        if (whole[i] == '0' ? !g_ascii_isdigit(text.data[i]) : text.data[i] != whole[i])
            return false;
        whole[i] = text.data[i];
    }
    int numbers[COUNT_OF(time_parts)] = {0};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        for (size_t place = time_parts[i].end - time_parts[i].digits; place < time_parts[i].end;
             place++)
            numbers[i] = 10 * numbers[i] + whole[place] - '0';
    struct tm tm = {.tm_year = numbers[0] - 1900,
                    .tm_mon = numbers[1] - 1,
                    .tm_mday = numbers[2],
                    .tm_hour = numbers[3],
                    .tm_min = numbers[4],
                    .tm_sec = numbers[5]};
    *time_ms = timegm(&tm) * SECOND_MS + numbers[6];
    return true;
}

/* MySQL pads it with zeros that might not fit, and SQLite's small doubles have an exponent. */
static bool read_decimal(struct bytes text, hotshelf_decimal *number)
{
    char plain[G_ASCII_DTOSTR_BUF_SIZE];
    double real;
    if (memchr(text.data, 'e', text.size) && parse_real(text, &real))
        text = bytes_of(g_ascii_formatd(plain, sizeof plain, "%.6f", real));
    while (memchr(text.data, '.', text.size) &&
           (text.data[text.size - 1] == '0' || text.data[text.size - 1] == '.'))
        text.size--;
    return parse_decimal(text, number) == HOTSHELF_OK;
}

hotshelf_value sql_value_of(enum column_type type, hotshelf_value value, GStringChunk *texts)
{
    if (value.type == HOTSHELF_BYTES && type <= SQL_TEXT)
        return escape(decoded_bytes(&value), texts);
    if (value.type == HOTSHELF_INTEGER && type == SQL_TIME)
        return write_time(value.integer, strlen(TIME_FORM), texts);
    if (value.type == HOTSHELF_INTEGER && type == SQL_DATE)
        return write_time(saturate((int128)value.integer * DAY_MS), DATE_SIZE, texts);
    return value;
}

hotshelf_value sql_value_read(enum column_type type, struct bytes text, GStringChunk *texts)
{
    hotshelf_value value = {HOTSHELF_INTEGER};
    if (!text.data)
        return (hotshelf_value){HOTSHELF_NULL};
    switch (type) {
    case SQL_NAME:
    case SQL_TEXT:
        return unescape(text, texts);
    case SQL_INTEGER:
    case SQL_DURATION:
        return parse_integer(text, &value.integer) ? value : words_arg(text);
    case SQL_TIME:
        return read_time(text, SECONDS_SIZE, strlen(TIME_FORM), &value.integer) ? value
                                                                                : words_arg(text);
    case SQL_DATE:
        return read_time(text, DATE_SIZE, DATE_SIZE, &value.integer)
                   ? hotshelf_arg_integer(value.integer / DAY_MS)
                   : words_arg(text);
    case SQL_DECIMAL:
        value.type = HOTSHELF_DECIMAL;
        return read_decimal(text, &value.decimal) ? value : words_arg(text);
    case SQL_REAL:
        value.type = HOTSHELF_REAL;
        return parse_real(text, &value.real) ? value : words_arg(text);
    default:
        return words_arg(text);
    }
}

uint64_t sql_value_hash(const hotshelf_value *value, uint64_t seed)
{
    seed += value->type;
    if (value->type == HOTSHELF_BYTES)
        return XXH3_64bits_withSeed(value->bytes.data, value->bytes.size, seed);
    if (value->type == HOTSHELF_DECIMAL) {
        struct number_text text = decimal_text(value->decimal);
        return XXH3_64bits_withSeed(text.text, text.size, seed);
    }
    int64_t bits = value->type == HOTSHELF_NULL ? 0 : value->integer;
    return XXH3_64bits_withSeed(&bits, sizeof bits, seed);
}

uint64_t sql_row_hash(const hotshelf_value *row, size_t width)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < width; i++)
        hash = sql_value_hash(&row[i], hash);
    return hash;
}

static void print_text(GString *out, struct bytes text)
{
    for (const char *at = text.data, *end = at + text.size; at < end;) {
        gunichar sign = g_utf8_get_char_validated(at, end - at);
        if (!g_unichar_validate(sign) || !g_unichar_isprint(sign)) {
            g_string_append_printf(out, "\\x%02x", (uint8_t)*at++);
            continue;
        }
        g_string_append_unichar(out, sign);
        at = g_utf8_next_char(at);
    }
}

void sql_value_print(GString *out, enum column_type type, hotshelf_value value, const char *null)
{
    g_autoptr(GStringChunk) texts = g_string_chunk_new(64);
    value = sql_value_of(type, value, texts);
    if (value.type == HOTSHELF_BYTES)
        print_text(out, decoded_bytes(&value));
    else if (value.type == HOTSHELF_REAL)
        g_string_append(out, real_text(value.real).text);
    else if (value.type == HOTSHELF_NULL)
        g_string_append(out, null);
    else
        g_string_append(out, decimal_text(value.type == HOTSHELF_DECIMAL
                                              ? value.decimal
                                              : (hotshelf_decimal){value.integer})
                                 .text);
}
