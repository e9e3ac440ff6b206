cmake_minimum_required(VERSION 3.20)
project(event_perception)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
set(interface_dependencies builtin_interfaces geometry_msgs sensor_msgs std_msgs)
foreach(dependency IN LISTS interface_dependencies)
  find_package(${dependency} REQUIRED)
endforeach()

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/Gesture.msg msg/Junction.msg msg/Layout.msg msg/Line.msg msg/Wall.msg srv/Seek.srv
  DEPENDENCIES ${interface_dependencies})

foreach(package evstream evnode evbridge_ros evt_ros evlayout_ros evp)
  ament_python_install_package(${package} PACKAGE_DIR src/${package})
endforeach()

# `env` finds the Python of an active virtual environment, where the libraries without a rosdep key are.
function(install_program name destination module arguments)
  file(GENERATE OUTPUT programs/${name} CONTENT "#!/usr/bin/env python3
import contextlib
import os

# Threads for our small matrices would only spin, on cores that the other nodes need.
os.environ.setdefault('OPENBLAS_NUM_THREADS', '1')
if __name__ == '__main__':
    with contextlib.suppress(KeyboardInterrupt):
        from ${module} import main

        raise SystemExit(main(${arguments}))
")
  install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/programs/${name} DESTINATION ${destination})
endfunction()

set(nodes lib/${PROJECT_NAME})
install_program(bridge_node ${nodes} evnode.run_node "'evbridge_ros.node', 'BridgeNode'")
install_program(recorder_node ${nodes} evnode.run_node "'evbridge_ros.recorder_node', 'RecorderNode'")
install_program(gesture_node ${nodes} evnode.run_node "'evt_ros.node', 'GestureNode'")
install_program(layout_node ${nodes} evnode.run_node "'evlayout_ros.node', 'LayoutNode'")
install_program(evp bin evp.cli "")

install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME})
install(FILES ros2_ws/launch_runner.py DESTINATION share/${PROJECT_NAME}/ros2_ws)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
