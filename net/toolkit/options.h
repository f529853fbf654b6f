/* Reads the options of a command line. A wrong one ends the process, with a message. */
#pragma once

#include <getopt.h>
#include <stddef.h>
#include <stdint.h>

struct subcommand {
    const char *name;
    const char *summary;
    const char *usage;
    int (*run)(int argc, char **argv);
    void (*print_more_help)(void); /* optional: the part of --help that is made from a table */
};

/*
 * Returns the next option's `val`, or -1 at the first word that is no option. Exits after --help or
 * --version, and on an unknown option.
 */
int cli_next_option(const struct subcommand *subcommand, int argc, char **argv,
                    const struct option *options);

/* These read `optarg`, and exit if it is not what `flag` takes. */
int64_t cli_integer(const char *flag, int64_t min, int64_t max);
size_t cli_size(const char *flag, size_t min, size_t max);
size_t cli_memory(void);
int64_t cli_duration(const char *flag);
uint32_t cli_staleness(void);
size_t cli_choice(const char *flag, const char *const *choices);

/*
 * Returns HOTSHELF_TOKEN, or exits if it is unset. A token is never a flag, since any user can see
 * flags in the list of processes.
 */
const char *cli_token(const char *flag);

/* Exits if any word is left after the options. */
void cli_expect_end(int argc, char **argv);
