# For the wheel: installs the libraries that Heddle's parts load, other than those of every system.
# The folder is called lib, since LLVM looks for its own dependencies in $ORIGIN/../lib.
set(parts heddle heddle-compile heddle_shim heddle_compilers heddle_runtime_library)
if(TARGET heddle_gpu)
    list(APPEND parts heddle_gpu)
endif()
foreach(part IN LISTS parts)
    set_target_properties(${part} PROPERTIES INSTALL_RPATH "$ORIGIN/bundled/lib;$ORIGIN/../lib/heddle/bundled/lib")
    target_link_options(${part} PRIVATE -Wl,--disable-new-dtags)
    string(APPEND files " $<TARGET_FILE:${part}>")
endforeach()
install(CODE "file(GET_RUNTIME_DEPENDENCIES LIBRARIES ${files} RESOLVED_DEPENDENCIES_VAR libraries
                   PRE_EXCLUDE_REGEXES \"^(ld-linux|lib(c|m|dl|rt|pthread|gcc_s|stdc..|cudart)[.]so)\")")
install(CODE [[
    set(folder ${CMAKE_INSTALL_PREFIX}/lib/heddle/bundled)
    foreach(library IN LISTS libraries)
        file(REAL_PATH ${library} real)
        cmake_path(GET library FILENAME name)
        file(INSTALL ${real} DESTINATION ${folder}/lib RENAME ${name})
        # Debian's packages say where each one's licence is.
        cmake_path(GET real FILENAME real_name)
        execute_process(COMMAND dpkg-query --search */${real_name} OUTPUT_VARIABLE owner ERROR_QUIET)
        string(REGEX MATCH "^[^:]+" package "${owner}")
        if(EXISTS /usr/share/doc/${package}/copyright)
            file(REAL_PATH /usr/share/doc/${package}/copyright licence)
            file(INSTALL ${licence} DESTINATION ${folder}/licences RENAME ${package})
        endif()
    endforeach()
]])
