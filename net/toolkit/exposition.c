#include "net/toolkit/exposition.h"

#include "engine/values/units.h"

void exposition_begin(struct exposition *page, const char *name, const char *help)
{
    const char *type = g_str_has_suffix(name, "_total")              ? "counter"
                       : g_str_has_suffix(name, "_duration_seconds") ? "histogram"
                                                                     : "gauge";
    page->family = name;
    g_string_append_printf(page->out, "# HELP hotshelf_%s %s\n# TYPE hotshelf_%s %s\n", name, help,
                           name, type);
}

/* A label must be UTF-8, and two names must never make the same one. */
static void append_label_value(GString *out, struct bytes value)
{
    bool is_plain = g_utf8_validate_len(value.data, value.size, NULL) &&
                    !bytes_equal((struct bytes){value.data, MIN(value.size, 7)}, BYTES("base64:"));
    if (!is_plain) {
        g_autofree char *encoded = g_base64_encode((const guchar *)value.data, value.size);
        g_string_append_printf(out, "base64:%s", encoded);
        return;
    }
    for (const char *at = value.data; at < value.data + value.size; at++) {
        if (strchr("\\\"\n", *at))
            g_string_append_c(out, '\\');
        g_string_append_c(out, *at == '\n' ? 'n' : *at);
    }
}

void exposition_put_part(struct exposition *page, const char *suffix, const struct label *labels,
                         hotshelf_decimal value)
{
    g_string_append_printf(page->out, "hotshelf_%s%s", page->family, suffix);
    for (const struct label *label = labels; label->name; label++) {
        g_string_append_printf(page->out, "%s%s=\"", label == labels ? "{" : ",", label->name);
        append_label_value(page->out, label->value);
        g_string_append(page->out, label[1].name ? "\"" : "\"}");
    }
    g_string_append_printf(page->out, " %s\n", decimal_text(value).text);
}

void exposition_put(struct exposition *page, const struct label *labels, int64_t value)
{
    exposition_put_part(
        page, "", labels,
        (hotshelf_decimal){value, g_str_has_suffix(page->family, "_seconds") ? 3 : 0});
}

void exposition_put_single(struct exposition *page, const char *name, int64_t value,
                           const char *help)
{
    if (value == UNSET)
        return;
    exposition_begin(page, name, help);
    exposition_put(page, NO_LABELS, value);
}
