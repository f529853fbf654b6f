pkg_check_modules(HIREDIS REQUIRED IMPORTED_TARGET hiredis)

# Each of the peers' scripts becomes a string.
foreach(name claim list offer page)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS lua/${name}.lua)
    file(READ lua/${name}.lua script HEX)
    string(REGEX REPLACE ".." "\\\\x\\0" script ${script})
    string(APPEND scripts "const char lua_${name}[] = \"${script}\";\n")
endforeach()
file(CONFIGURE OUTPUT scripts.c CONTENT "@scripts@" @ONLY)

add_executable(hotshelf-bench
    allocations.c bench.c board.c bystanders.c caller.c claim.c codec.c contest.c coupon.c
    couriers.c crowd.c drivers.c failover.c keys.c load.c local.c main.c market.c recovery.c
    replication.c report.c report_chart.c report_json.c resp.c restart.c riders.c sets.c target.c
    todo.c window.c
    ${CMAKE_CURRENT_BINARY_DIR}/scripts.c ../net/cli/options.c ../net/cli/target.c)
target_link_libraries(hotshelf-bench PRIVATE hotshelf_net PkgConfig::HIREDIS PkgConfig::JSON)
target_link_options(hotshelf-bench PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc)
set_source_files_properties(allocations.c PROPERTIES COMPILE_OPTIONS -fno-lto)
add_dependencies(hotshelf-bench hotshelf_program)
