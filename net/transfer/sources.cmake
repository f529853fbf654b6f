set(sources
    export.c guard.c headings.c import.c import_board.c import_push.c import_scopes.c import_todos.c
    instant.c json_lint.c layouts.c progress.c redis_copy.c redis_source.c rows_out.c sheet.c
    sheet_csv.c sheet_jsonl.c spelling_number.c spelling_time.c substitutes.c)
list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
target_sources(hotshelf_program PRIVATE ${sources})
