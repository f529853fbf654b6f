# Import and export of CSV and JSON Lines.
find_library(CSV_LIBRARY csv REQUIRED)
hotshelf_folder(
    SOURCES export.c guard.c headings.c import.c import_board.c import_push.c import_scopes.c
        import_todos.c instant.c json_lint.c layouts.c rows_out.c sheet.c sheet_csv.c sheet_jsonl.c
        spelling_number.c spelling_time.c substitutes.c
    LINKS ${CSV_LIBRARY})
