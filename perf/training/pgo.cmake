# Profile-guided optimization. With HOTSHELF_PGO, a second build directory inside this one compiles
# the same sources with HOTSHELF_INSTRUMENT, and runs hotshelf-train. Its profile depends on all
# that it runs, and every object here depends on the profile, so none is ever stale.
if(HOTSHELF_INSTRUMENT)
    set(HOTSHELF_PROFILE ${PROJECT_BINARY_DIR}/profile)
    # The counters go in before any link-time optimization, so that would only take time.
    set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
    add_compile_options(-g0 -ffunction-sections -fdata-sections)
    add_link_options(-fprofile-generate)
    set(profile_options -fprofile-generate=${HOTSHELF_PROFILE})
elseif(HOTSHELF_PGO)
    if(NOT CMAKE_C_COMPILER_ID STREQUAL GNU OR CMAKE_CROSSCOMPILING OR
            NOT CMAKE_INTERPROCEDURAL_OPTIMIZATION OR NOT HOTSHELF_PROGRAMS)
        message(FATAL_ERROR "HOTSHELF_PGO needs a native release build of the programs, by gcc")
    endif()
    set(instrumented ${PROJECT_BINARY_DIR}/instrumented)
    set(HOTSHELF_PROFILE ${instrumented}/profile)
    execute_process(COMMAND ${CMAKE_COMMAND} -S ${PROJECT_SOURCE_DIR} -B ${instrumented}
        -G ${CMAKE_GENERATOR} -DHOTSHELF_INSTRUMENT=ON -DCMAKE_BUILD_TYPE=Release
        -DCMAKE_C_COMPILER=${CMAKE_C_COMPILER} "-DCMAKE_C_FLAGS=${CMAKE_C_FLAGS}"
        "-DCMAKE_C_FLAGS_RELEASE=${CMAKE_C_FLAGS_RELEASE}"
        "-DCMAKE_PREFIX_PATH=${CMAKE_PREFIX_PATH}" OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
    add_custom_target(profile COMMAND ${CMAKE_COMMAND} --build ${instrumented} --target train
        BYPRODUCTS ${HOTSHELF_PROFILE}/complete USES_TERMINAL VERBATIM)
    # Partial training compiles what never ran for speed, not size. The counters of threads race.
    set(profile_options -fprofile-use=${HOTSHELF_PROFILE} -fprofile-partial-training
        -fprofile-correction)
    # Whatever ran at all is hot. By default, what ran seldom is compiled for size.
    set(profile_link_options --param=hot-bb-count-ws-permille=1000)
    add_link_options(${profile_link_options})
endif()

# Compiles a target of the product to write the profile, or with it.
function(hotshelf_profiled target)
    if(NOT profile_options)
        return()
    endif()
    file(REAL_PATH ${CMAKE_BINARY_DIR} directory) # where the compiler runs
    target_compile_options(${target} PRIVATE ${profile_options} -fprofile-prefix-path=${directory})
    if(HOTSHELF_PGO)
        add_dependencies(${target} profile)
        get_target_property(sources ${target} SOURCES)
        set_property(SOURCE ${sources} APPEND PROPERTY OBJECT_DEPENDS ${HOTSHELF_PROFILE}/complete)
    endif()
endfunction()
