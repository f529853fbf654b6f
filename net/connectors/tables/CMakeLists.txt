# The mirror's tables in SQL: their schema, their values, and reading, writing, sorting and comparing rows.
hotshelf_folder(APART
    SOURCES differences.c schema.c sorter.c sql_values.c table.c upserts.c)
