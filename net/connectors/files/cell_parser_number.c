#include "net/connectors/files/cell_parser.h"

#include <glib.h>
#include <stdlib.h>

#define DIGITS "0123456789"
#define TEXT_MAX 64
#define SAFE_DIGITS 18 /* so many always fit in 64 bits */
#define EXPONENT_MAX 30
#define EXPONENT_MIN (-400) /* less than any double has */
#define ROUNDED_EXPONENT 11 /* from here on, a spreadsheet saves only what it shows */

/* A number's digits, and how many of them are decimals. */
struct figures {
    char digits[TEXT_MAX + EXPONENT_MAX + 1];
    int64_t scale;
};

/* Reads `text` with that mark before the decimals. Thousands may be set apart in any other way. */
static bool read_figures(const char *text, char mark, struct figures *figures)
{
    size_t first = strspn(text, DIGITS);
    char *end = mempcpy(figures->digits, text, first);
    const char *at = text + first;
    char gap = *at;
    if (gap && gap != mark && strchr(",. '", gap) && first >= 1 && first <= 3 && text[0] != '0')
        for (; *at == gap && strspn(at + 1, DIGITS) == 3; at += 4)
            end = mempcpy(end, at + 1, 3);
    size_t decimals = *at == mark ? strspn(++at, DIGITS) : 0;
    end = mempcpy(end, at, decimals);
    *end = 0;
    figures->scale = (int64_t)decimals;
    return at[decimals] == 0 && end > figures->digits;
}

static const char *choose_figures(struct cell_parser *parser, const char *text,
                                  struct figures *figures)
{
    struct figures with_comma;
    bool by_point = read_figures(text, '.', figures);
    bool by_comma = read_figures(text, ',', &with_comma);
    if (!by_point && !by_comma)
        return "is not a number";
    if (!strpbrk(text, ".,"))
        return NULL;
    enum decimal_mark mark = by_point != by_comma ? (by_point ? MARK_POINT : MARK_COMMA)
                             : parser->mark       ? parser->mark
                             : parser->point_is_usual && strchr(text, '.') ? MARK_POINT
                                                                           : MARK_UNKNOWN;
    parser->is_ambiguous = mark == MARK_UNKNOWN;
    if (parser->is_ambiguous)
        return "may have thousands or decimals; give --decimal point or --decimal comma";
    if (parser->mark && mark != parser->mark)
        return mark == MARK_POINT ? "does not go with the decimal comma of the rest of the file"
                                  : "does not go with the decimal point of the rest of the file";
    parser->mark = mark;
    if (mark == MARK_COMMA)
        *figures = with_comma;
    return NULL;
}

/* Drops trailing zeros from the decimals, and makes the scale zero or more. */
static void trim(struct figures *figures)
{
    size_t size = strlen(figures->digits);
    for (; figures->scale < 0; figures->scale++)
        figures->digits[size++] = '0';
    for (; figures->scale > 0 && size > 0 && figures->digits[size - 1] == '0'; figures->scale--)
        size--;
    figures->digits[size] = 0;
    if (size == 0)
        figures->scale = 0;
}

static const char *finish(const struct figures *figures, bool is_negative, int64_t decimals,
                          hotshelf_decimal *number)
{
    int64_t scale = MIN(figures->scale, decimals);
    int64_t kept = (int64_t)strlen(figures->digits) - (figures->scale - scale);
    int64_t units = 0;
    int64_t sign = is_negative ? -1 : 1;
    bool overflows = false;
    for (int64_t i = 0; i < kept; i++) {
        overflows |= __builtin_mul_overflow(units, 10, &units);
        overflows |= __builtin_add_overflow(units, sign * (figures->digits[i] - '0'), &units);
    }
    if (kept >= 0 && figures->digits[kept] >= '5')
        overflows |= __builtin_add_overflow(units, sign, &units);
    for (; scale > 0 && units % 10 == 0; scale--)
        units /= 10;
    *number = (hotshelf_decimal){units, (uint8_t)scale};
    return overflows ? "has too many digits" : NULL;
}

/* Turns full-width digits, non-breaking spaces and typographic signs into ASCII. */
static bool make_plain(const char *text, char plain[TEXT_MAX])
{
    if (g_str_is_ascii(text))
        return g_strlcpy(plain, text, TEXT_MAX) < TEXT_MAX;
    g_autofree char *folded = g_utf8_normalize(text, -1, G_NORMALIZE_NFKC);
    g_autoptr(GString) copy = g_string_new(folded);
    g_string_replace(copy, "\u2212", "-", 0);
    g_string_replace(copy, "\u2019", "'", 0);
    return g_strlcpy(plain, copy->str, TEXT_MAX) < TEXT_MAX;
}

/* Most numbers are a few digits and nothing else. */
static bool read_digits(const char *text, hotshelf_decimal *number)
{
    *number = (hotshelf_decimal){0};
    size_t size = 0;
    for (; size < SAFE_DIGITS && g_ascii_isdigit(text[size]); size++)
        number->units = number->units * 10 + (text[size] - '0');
    return size > 0 && !text[size];
}

const char *cell_parser_number(struct cell_parser *parser, const char *text, bool is_json,
                               int64_t decimals, hotshelf_decimal *number)
{
    char plain[TEXT_MAX];
    parser->is_ambiguous = parser->was_rounded = parser->had_fraction = false;
    if (read_digits(text, number))
        return NULL;
    if (!make_plain(text, plain))
        return "is not a number";
    long exponent = 0;
    char *letter = strpbrk(plain, "eE");
    if (letter) {
        char *end;
        exponent = strtol(letter + 1, &end, 10);
        if (*end || end == letter + 1)
            return "is not a number";
        if (exponent < EXPONENT_MIN || exponent > EXPONENT_MAX)
            return "has too many digits";
        if (exponent >= ROUNDED_EXPONENT && !is_json)
            return "has been rounded by a spreadsheet; format the column as a number, and save "
                   "again";
        *letter = 0;
    }
    struct cell_parser json = {MARK_POINT};
    struct figures figures;
    const char *problem = choose_figures(is_json ? &json : parser,
                                         plain + (plain[0] == '-' || plain[0] == '+'), &figures);
    if (problem)
        return problem;
    parser->had_fraction = figures.scale > 0 || letter;
    figures.scale -= exponent;
    trim(&figures);
    parser->was_rounded = figures.scale > decimals;
    return finish(&figures, plain[0] == '-', decimals, number);
}
