# Most of the time of compiling and of linting a file goes to the headers that all files share.
option(GANGFIT_UNITY "Compile several files as one. Turn it off for an editor's index." ON)

# gangfit_unite(<target> <unit> <file>...)
# Compiles those files of the target as one unit, so their local names must differ.
function(gangfit_unite target unit)
  set_target_properties(${target} PROPERTIES
    UNITY_BUILD ${GANGFIT_UNITY}
    UNITY_BUILD_MODE GROUP
    UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
  # clang's analyzer looks into included sources only from a file with this word in its name.
  set_source_files_properties(${ARGN} PROPERTIES UNITY_GROUP UnifiedSource_${unit})
endfunction()
