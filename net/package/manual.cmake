# Writes hotshelf.1, with each subcommand's own --help, so that the two cannot disagree.
function(ask result)
    execute_process(COMMAND ${PROGRAM} ${ARGN} --help OUTPUT_VARIABLE text
        OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
    set(${result} "${text}" PARENT_SCOPE)
endfunction()

ask(overview)
string(REGEX MATCHALL "\n  [a-z]+" names "${overview}")
list(TRANSFORM names STRIP)
foreach(name ${names})
    ask(help ${name})
    string(REPLACE "-" "\\-" help "${help}")
    string(REPLACE "\n\nusage: " "\n.PP\n.nf\nusage: " help "${help}")
    string(APPEND SUBCOMMANDS ".SS ${name}\n${help}\n.fi\n")
endforeach()
string(STRIP "${SUBCOMMANDS}" SUBCOMMANDS)
configure_file(${CMAKE_CURRENT_LIST_DIR}/hotshelf.1.in hotshelf.1 @ONLY)
file(TOUCH hotshelf.1)
