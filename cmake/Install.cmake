# Installation and packages. The build tree has the same shape, and nothing in either names its own
# place, so both can be moved.
include(CMakePackageConfigHelpers)
set(templates ${CMAKE_CURRENT_LIST_DIR}/package)
set(tree ${PROJECT_BINARY_DIR})

configure_file(scripts/install-toolkit ${HEDDLE_PRIVATE_DIR}/install-toolkit COPYONLY)
configure_file(${templates}/heddle.pc.in ${tree}/lib/pkgconfig/heddle.pc @ONLY)
configure_file(${templates}/heddle-config.cmake ${tree}/lib/cmake/heddle/heddle-config.cmake COPYONLY)
write_basic_package_version_file(${tree}/lib/cmake/heddle/heddle-config-version.cmake
                                 COMPATIBILITY SameMajorVersion)

# The command writes its own manual page and completions.
set(manuals "")
function(heddle_writes file)
    get_filename_component(folder ${file} DIRECTORY)
    file(MAKE_DIRECTORY ${tree}/${folder})
    add_custom_command(OUTPUT ${tree}/${file} COMMAND heddle ${ARGN} > ${tree}/${file} DEPENDS heddle)
    install(FILES ${tree}/${file} DESTINATION ${folder})
    set(manuals ${manuals} ${tree}/${file} PARENT_SCOPE)
endfunction()
heddle_writes(share/man/man1/heddle.1 help --roff)
heddle_writes(share/bash-completion/completions/heddle completion bash)
heddle_writes(share/fish/vendor_completions.d/heddle.fish completion fish)
add_custom_target(manuals ALL DEPENDS ${manuals})

install(TARGETS heddle DESTINATION bin)
install(FILES $<TARGET_FILE:heddle_library> DESTINATION lib)
install(FILES src/device/heddle.h DESTINATION include)
install(TARGETS heddle_shim heddle_driver heddle_driver_stub heddle_compilers heddle_libc
                heddle_runtime_library heddle-compile
        DESTINATION lib/heddle)
if(TARGET heddle_gpu)
    install(TARGETS heddle_gpu DESTINATION lib/heddle)
endif()
install(FILES ${HEDDLE_PRIVATE_DIR}/libcudart.so.12 DESTINATION lib/heddle)
install(DIRECTORY python/hooks/ DESTINATION lib/heddle/python FILES_MATCHING PATTERN *.py)
install(DIRECTORY ${HEDDLE_PRIVATE_DIR}/stand-ins DESTINATION lib/heddle)
install(PROGRAMS scripts/install-toolkit DESTINATION lib/heddle)
install(DIRECTORY ${tree}/lib/cmake ${tree}/lib/pkgconfig DESTINATION lib)
install(DIRECTORY docs examples DESTINATION share/doc/heddle)
install(FILES README.md DESTINATION share/doc/heddle)
install(FILES LICENSE DESTINATION share/doc/heddle RENAME copyright)

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_CONTACT "The Heddle maintainers")
set(CPACK_PACKAGE_DESCRIPTION "Heddle runs unmodified CUDA programs on the CPU, finds their \
mistakes,\nprofiles them, and plans and tunes their launches.")
set(CPACK_PACKAGE_FILE_NAME heddle-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${HEDDLE_PRIVATE_DIR})
# nvcc needs the first, and `heddle doctor --install` the second.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "g++")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "python3-pip, libopenblas0")
set(CPACK_SOURCE_GENERATOR "")
include(CPack)
