# Two builds of hotshelf, measured in turns.
hotshelf_folder(
    SOURCES paired.c paired_report.c paired_rows.c)
