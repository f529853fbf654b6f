pkg_check_modules(HIREDIS REQUIRED IMPORTED_TARGET hiredis)

add_executable(hotshelf-bench board.c caller.c claim.c load.c main.c report.c target.c
    ../net/cli/options.c)
target_link_libraries(hotshelf-bench PRIVATE hotshelf_net PkgConfig::HIREDIS)
add_dependencies(hotshelf-bench hotshelf_program)
