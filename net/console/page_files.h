/* The files of the page, which the build compiles in from the folder page/. */
#pragma once

struct page_file {
    const char *name, *text;
};

/* It ends with one that has no name. */
extern const struct page_file page_files[];
