add_executable(hotshelf-bench
    allocations.c bench.c board.c bystanders.c caller.c claim.c codec.c contest.c coupon.c
    couriers.c crowd.c drivers.c failover.c keys.c library.c load.c local.c main.c market.c
    paired.c paired_report.c paired_rows.c recovery.c replication.c report.c report_chart.c
    report_json.c resp.c restart.c riders.c sets.c target.c todo.c window.c
    ../net/cli/options.c ../net/cli/target.c)
hotshelf_embed(hotshelf-bench lua/claim.lua lua/list.lua lua/offer.lua lua/page.lua)
target_link_libraries(hotshelf-bench PRIVATE hotshelf_net PkgConfig::HIREDIS PkgConfig::JSON)
target_link_options(hotshelf-bench PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc)
set_source_files_properties(allocations.c PROPERTIES COMPILE_OPTIONS -fno-lto)
add_dependencies(hotshelf-bench hotshelf_program hotshelf)
