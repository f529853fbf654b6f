#include "net/cli/terminal/command_help.h"

#include "net/cli/terminal/argument_help.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define WIDTH_MIN 80
#define WIDTH_MAX 96
#define LABEL_WIDTH_MAX 22 /* a longer label gets a line to itself */
#define GROUP_NAME_WIDTH 12
#define COMMAND_NAME_WIDTH 18

struct wrapping {
    int width, indent;
    bool keeps_brackets; /* no line breaks inside [] or () */
};

static int output_width(void)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) < 0)
        return WIDTH_MAX;
    return CLAMP(size.ws_col, WIDTH_MIN, WIDTH_MAX);
}

/* Prints text from `column` on, and ends the line. Further lines start at the indent. */
static void print_wrapped(const char *text, int column, struct wrapping wrapping)
{
    int depth = 0;
    for (size_t start = 0, at = 0; at == 0 || text[at - 1]; at++) {
        if (wrapping.keeps_brackets)
            depth += (text[at] == '[' || text[at] == '(') - (text[at] == ']' || text[at] == ')');
        if (text[at] && (text[at] != ' ' || depth > 0))
            continue;
        int size = (int)(at - start);
        if (start > 0 && column + 1 + size > wrapping.width)
            column = printf("\n%*s", wrapping.indent, "") - 1;
        else if (start > 0)
            column += printf(" ");
        column += printf("%.*s", size, text + start);
        start = at + 1;
    }
    putchar('\n');
}

/* Prints a label, and beside it text whose lines all start at `indent`. */
static void print_labelled(const char *label, const char *text, int indent)
{
    int column = printf("%s", label);
    if (*text && *label && column + 2 > indent)
        column = printf("\n") - 1;
    if (*text)
        printf("%*s", indent - column, "");
    print_wrapped(text, indent, (struct wrapping){output_width(), indent});
}

static void print_syntax(const struct command *command, int width)
{
    struct buffer usage = {0};
    command_usage(command, &usage);
    g_autofree char *text = g_strndup(usage.data, usage.size);
    buffer_free(&usage);
    print_wrapped(text, 0, (struct wrapping){width, (int)strlen(command->name) + 1, true});
}

static const char *kind_of(const struct command *command)
{
    return command->flags & COMMAND_READ    ? "A read, which an attached process runs by itself"
           : command->flags & COMMAND_WRITE ? "A write"
                                            : "Answered by the server";
}

static void print_arguments(const struct command *command)
{
    g_autoptr(GArray) list = argument_help_list(command);
    const struct argument_help *arguments = (const struct argument_help *)list->data;
    int indent = 8;
    for (guint i = 0; i < list->len; i++) {
        int size = (int)strlen(arguments[i].label) + 2 * arguments[i].is_nested;
        indent = size <= LABEL_WIDTH_MAX ? MAX(indent, 2 + size + 2) : indent;
    }
    for (guint i = 0; i < list->len; i++) {
        const struct argument_help *argument = &arguments[i];
        g_autofree char *label =
            g_strconcat(argument->is_nested ? "    " : "  ", argument->label, NULL);
        print_labelled(label, argument->meaning, indent);
        if (*argument->details)
            print_labelled("", argument->details, indent);
    }
    if (list->len > 0)
        putchar('\n');
}

static void print_command(const struct command *command)
{
    print_syntax(command, output_width());
    putchar('\n');
    print_labelled("", command->help, 0);
    putchar('\n');
    print_arguments(command);
    if (command->example) /* not wrapped, so that it can be pasted */
        printf("Example:\n  %s\n\n", command->example);
    printf("%s. Opcode `0x%04x`.\n", kind_of(command), command->opcode);
}

static void print_index(const struct command_table *table)
{
    for (size_t i = 0; i < table->group_count; i++) {
        const struct command_group *group = table->groups[i];
        g_autoptr(GString) names = g_string_new("");
        for (size_t j = 0; j < group->count; j++)
            g_string_append_printf(names, "%s%s", j > 0 ? " " : "", group->commands[j]->name);
        print_labelled(group->name, names->str, GROUP_NAME_WIDTH);
    }
    puts("\nGive help the name of a group or a command for more.");
}

static bool print_group(const struct command_table *table, const char *name)
{
    for (size_t i = 0; i < table->group_count; i++) {
        const struct command_group *group = table->groups[i];
        if (!is_word(bytes_of(name), group->name))
            continue;
        for (size_t j = 0; j < group->count; j++)
            print_labelled(group->commands[j]->name, group->commands[j]->help, COMMAND_NAME_WIDTH);
        return true;
    }
    return false;
}

bool command_help_print(const struct command_table *table, const char *topic)
{
    const struct command *command = topic ? command_table_find_name(table, bytes_of(topic)) : NULL;
    if (command)
        print_command(command);
    else if (topic)
        return print_group(table, topic);
    else
        print_index(table);
    return true;
}

static void print_markdown_command(const struct command *command)
{
    printf("\n### %s\n\n```\n", command->name);
    print_syntax(command, WIDTH_MAX);
    printf("```\n\n%s\n\n", command->help);
    g_autoptr(GArray) list = argument_help_list(command);
    for (guint i = 0; i < list->len; i++) {
        const struct argument_help *argument = &g_array_index(list, struct argument_help, i);
        printf("%s- `%s`:%s%s%s%s\n", argument->is_nested ? "  " : "", argument->label,
               *argument->meaning ? " " : "", argument->meaning, *argument->details ? " " : "",
               argument->details);
    }
    if (list->len > 0)
        putchar('\n');
    if (command->example)
        printf("Example:\n\n```\n%s\n```\n\n", command->example);
    printf("%s. Opcode `0x%04x`.\n", kind_of(command), command->opcode);
}

void command_help_print_reference(const struct command_table *table)
{
    puts(
        "# Command reference\n\n"
        "`./dev reference` makes this page from the command table. [Commands](commands.md) has the "
        "rules,\nreplies and refusals.\n\n| group | commands |\n| --- | --- |");
    for (size_t i = 0; i < table->group_count; i++) {
        printf("| %s |", table->groups[i]->name);
        for (size_t j = 0; j < table->groups[i]->count; j++) {
            const char *name = table->groups[i]->commands[j]->name;
            g_autoptr(GString) anchor = g_string_ascii_down(g_string_new(name));
            g_string_replace(anchor, ".", "", 0);
            printf(" [%s](#%s)", name, anchor->str);
        }
        puts(" |");
    }
    for (size_t i = 0; i < table->group_count; i++) {
        printf("\n## The %s group\n", table->groups[i]->name);
        for (size_t j = 0; j < table->groups[i]->count; j++)
            print_markdown_command(table->groups[i]->commands[j]);
    }
}
