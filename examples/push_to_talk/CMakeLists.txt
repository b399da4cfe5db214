cmake_minimum_required(VERSION 3.16)
project(push_to_talk C)

set(BUNDLE "" CACHE PATH "A folder that lrac-deploy export wrote, with the default prefix")
if(NOT EXISTS "${BUNDLE}/c/lrac.h")
    message(FATAL_ERROR "Name a bundle with -DBUNDLE=path/to/bundle")
endif()
add_subdirectory("${BUNDLE}" lrac)

foreach(program talk listen)
    add_executable(${program} ${program}.c)
    target_link_libraries(${program} PRIVATE lrac::lrac)
endforeach()
