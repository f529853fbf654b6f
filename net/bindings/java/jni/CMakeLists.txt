# The native half of the Java library. It is built only where there is a JDK.
find_program(JAVAC javac HINTS $ENV{JAVA_HOME}/bin)
file(REAL_PATH ${JAVAC} javac)
cmake_path(SET jdk NORMALIZE ${javac}/../..)
if(NOT JAVAC OR NOT EXISTS ${jdk}/include/jni.h)
    hotshelf_folder(APART)
    return()
endif()

hotshelf_folder(APART
    SOURCES java_arrays.c java_natives.c java_stack.c)
target_include_directories(net_bindings_java_jni SYSTEM PRIVATE ${jdk}/include ${jdk}/include/linux)

# The jar carries what is in BUILD/jni. Java loads libhotshelf-client first, so no search path is needed.
add_library(hotshelf_jni MODULE $<TARGET_OBJECTS:net_bindings_java_jni>)
target_link_libraries(hotshelf_jni PRIVATE hotshelf_client)
set_target_properties(hotshelf_jni PROPERTIES OUTPUT_NAME hotshelf-jni SKIP_BUILD_RPATH ON
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/jni)
add_custom_command(TARGET hotshelf_jni POST_BUILD
    COMMAND ${CMAKE_STRIP} --strip-debug $<TARGET_FILE:hotshelf_client>
        -o ${PROJECT_BINARY_DIR}/jni/libhotshelf-client.so
    VERBATIM)
