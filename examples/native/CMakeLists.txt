cmake_minimum_required(VERSION 3.20)
project(loofit_example LANGUAGES CXX)

find_package(loofit 0.2 REQUIRED)
add_executable(fit_table fit_table.cpp)
target_link_libraries(fit_table PRIVATE loofit::loofit)
