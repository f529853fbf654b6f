# The workload that a profile-guided build is trained on; see pgo.cmake.
hotshelf_folder(
    SOURCES traffic.c traffic_rows.c train.c)

if(HOTSHELF_INSTRUMENT)
    add_executable(hotshelf-train)
    target_link_libraries(hotshelf-train PRIVATE
        perf_training perf_harness net_toolkit hotshelf_net)
    target_link_options(hotshelf-train PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc)
    add_custom_command(OUTPUT ${HOTSHELF_PROFILE}/complete
        COMMAND ${CMAKE_COMMAND} -E rm -rf ${HOTSHELF_PROFILE}
        COMMAND hotshelf-train
        COMMAND ${CMAKE_COMMAND} -E touch ${HOTSHELF_PROFILE}/complete
        DEPENDS hotshelf-train hotshelf_program hotshelf hotshelf_client
        COMMENT "Training the instrumented build" VERBATIM)
    add_custom_target(train DEPENDS ${HOTSHELF_PROFILE}/complete)
endif()
