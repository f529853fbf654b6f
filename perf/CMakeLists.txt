pkg_check_modules(HIREDIS REQUIRED IMPORTED_TARGET hiredis)

add_executable(hotshelf-bench allocations.c board.c bystanders.c caller.c claim.c coupon.c crowd.c
    load.c main.c recovery.c report.c riders.c sets.c target.c todo.c window.c ../net/cli/options.c)
target_link_libraries(hotshelf-bench PRIVATE hotshelf_net PkgConfig::HIREDIS)
target_link_options(hotshelf-bench PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc)
set_source_files_properties(allocations.c PROPERTIES COMPILE_OPTIONS -fno-lto)
add_dependencies(hotshelf-bench hotshelf_program)
