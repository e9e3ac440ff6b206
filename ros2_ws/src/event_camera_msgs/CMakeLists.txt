cmake_minimum_required(VERSION 3.20)
project(event_camera_msgs)
include(../stand_in.cmake)
