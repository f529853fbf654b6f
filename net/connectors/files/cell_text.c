#include "net/connectors/files/cell_text.h"

#include "engine/values/units.h"

#define BINARY_MARK "base64:"

static bool starts_with(struct bytes text, const char *start)
{
    return text.size >= strlen(start) && memcmp(text.data, start, strlen(start)) == 0;
}

static bool is_blank(const char *letter)
{
    gunichar code = g_utf8_get_char(letter);
    return g_unichar_isspace(code) || code == 0x200b || code == 0xfeff;
}

struct bytes cell_text_trim(struct bytes text)
{
    const char *start = text.data;
    const char *end = start + text.size;
    if (start < end && g_ascii_isgraph(*start) && g_ascii_isgraph(end[-1]))
        return text;
    while (start < end && is_blank(start))
        start = g_utf8_next_char(start);
    while (start < end && is_blank(g_utf8_prev_char(end)))
        end = g_utf8_prev_char(end);
    return (struct bytes){start, (size_t)(end - start)};
}

static bool is_among(struct bytes text, const char *const *words)
{
    for (; *words; words++)
        if (is_word(text, *words))
            return true;
    return false;
}

/* Such as 1.38001E+10. */
static bool is_rounded_number(struct bytes text)
{
    const char *plus = memchr(text.data, '+', text.size);
    size_t at = plus ? (size_t)(plus - text.data) : 0;
    if (at < 2 || at + 3 != text.size || g_ascii_toupper(plus[-1]) != 'E')
        return false;
    for (size_t i = 0; i < text.size; i++)
        if (i != at && i != at - 1 && !g_ascii_isdigit(text.data[i]) &&
            !(i == 1 && strchr(".,", text.data[i])))
            return false;
    return true;
}

const char *cell_text_artefact(struct bytes name)
{
    static const char *const totals[] = {"total", "total:", "totals", "grand total", "subtotal",
                                         "合计",  "总计",   "小计",   NULL};
    static const char *const errors[] = {"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", NULL};
    return is_rounded_number(name)  ? "a long id that a spreadsheet has rounded"
           : is_among(name, totals) ? "the label of a row of totals"
           : is_among(name, errors) ? "a spreadsheet's error"
           : is_word(name, "```")   ? "the end of a Markdown block"
                                    : NULL;
}

static bool could_be_formula(struct bytes text)
{
    static const char *const starts[] = {"=", "+", "-", "@", "＝", "＋", "－", "＠"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (starts_with(cell_text_trim(text), starts[i]))
            return true;
    return text.size > 0 && strchr("\t\r\n", text.data[0]);
}

/* Skips leading apostrophes, so that text which already looks escaped gets one more. */
static bool needs_apostrophe(struct bytes text)
{
    size_t count = 0;
    while (count < text.size && text.data[count] == '\'')
        count++;
    struct bytes rest = {text.data + count, text.size - count};
    return could_be_formula(rest) || cell_text_artefact(rest) ||
           (count > 0 && starts_with(rest, BINARY_MARK));
}

/*
 * A spreadsheet that splits at semicolons or tabs ignores the quotes around a later cell, and so
 * starts a new cell inside it, which could be a formula. Without `(` or `|`, a leading +, - or @
 * there can only start arithmetic.
 */
static bool hides_formula(struct bytes text)
{
    bool can_call = memchr(text.data, '(', text.size) || memchr(text.data, '|', text.size);
    bool is_at_start = false;
    for (size_t i = 0; i < text.size; i++) {
        char sign = text.data[i];
        if (is_at_start && (sign == '=' || (can_call && strchr("+-@", sign))))
            return true;
        is_at_start = strchr(";\t\r\n", sign) || (is_at_start && strchr(" \"", sign));
    }
    return false;
}

void cell_text_escape(GString *cell, struct bytes text, bool is_name)
{
    if (text.size == 0 || !g_utf8_validate_len(text.data, text.size, NULL) || hides_formula(text) ||
        (is_name &&
         (cell_text_trim(text).size < text.size || memchr(text.data, '\n', text.size)))) {
        g_autofree char *encoded = g_base64_encode((const guchar *)text.data, text.size);
        g_string_append_printf(cell, "'" BINARY_MARK "%s", encoded);
        return;
    }
    if (needs_apostrophe(text))
        g_string_append_c(cell, '\'');
    g_string_append_len(cell, text.data, (gssize)text.size);
}

/* GLib's decoder skips what it cannot read, so the result is encoded again and compared. */
char *cell_text_decode_base64(struct bytes encoded, size_t *size)
{
    g_autofree char *text = g_strndup(encoded.data, encoded.size);
    g_autofree guchar *decoded = g_base64_decode(text, size);
    g_autofree char *again = g_base64_encode(decoded, *size);
    return bytes_equal(bytes_of(again), encoded) ? (char *)g_steal_pointer(&decoded) : NULL;
}

enum cell_escape cell_text_unescape(char *text, size_t *size)
{
    if (text[0] != '\'')
        return ESCAPE_ABSENT;
    struct bytes rest = {text + 1, *size - 1};
    if (starts_with(rest, BINARY_MARK)) {
        size_t decoded_size;
        g_autofree char *decoded =
            cell_text_decode_base64(bytes_of(rest.data + strlen(BINARY_MARK)), &decoded_size);
        if (!decoded)
            return ESCAPE_BROKEN;
        memcpy(text, decoded, *size = decoded_size);
    } else if (needs_apostrophe(rest)) {
        memmove(text, rest.data, *size = rest.size);
    } else {
        return ESCAPE_ABSENT;
    }
    text[*size] = 0;
    return ESCAPE_REMOVED;
}
