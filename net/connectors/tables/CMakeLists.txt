# The mirror's tables in SQL: their schema, their values, and reading and writing their rows.
hotshelf_folder(APART
    SOURCES schema.c sql_values.c table.c upserts.c)
