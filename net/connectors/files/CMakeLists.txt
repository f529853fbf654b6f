# Import and export of CSV and JSON Lines.
find_library(CSV_LIBRARY csv REQUIRED)
hotshelf_folder(
    SOURCES cell_overrides.c cell_parser_number.c cell_parser_time.c cell_text.c export.c
        export_snapshot.c export_sources.c file_columns.c headings.c import.c import_board.c import_todos.c
        parsed_rows.c row_digests.c row_file.c row_file_csv.c row_file_jsonl.c
        row_writer.c spool.c
    LINKS ${CSV_LIBRARY})
