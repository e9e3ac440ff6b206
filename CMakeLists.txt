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
  msg/Gesture.msg msg/Junction.msg msg/Layout.msg msg/Line.msg msg/Wall.msg
  msg/Doorway.msg msg/FloorPlan.msg msg/PlanWall.msg msg/Room.msg srv/Seek.srv
  DEPENDENCIES ${interface_dependencies})

foreach(package evstream evnode evbridge_ros evt_ros evlayout_ros evp)
  ament_python_install_package(${package} PACKAGE_DIR src/${package})
endforeach()

include(cmake/install_program.cmake)
set(nodes lib/${PROJECT_NAME})
install_program(bridge_node ${nodes} evnode.run_node "'evbridge_ros.node', 'BridgeNode'")
install_program(recorder_node ${nodes} evnode.run_node "'evbridge_ros.recorder_node', 'RecorderNode'")
install_program(gesture_node ${nodes} evnode.run_node "'evt_ros.node', 'GestureNode'")
install_program(layout_node ${nodes} evnode.run_node "'evlayout_ros.node', 'LayoutNode'")
install_program(evp bin evp.cli "")

install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME})
install(FILES ros2_ws/launch_runner.py DESTINATION share/${PROJECT_NAME}/ros2_ws)

if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  foreach(folder stream bridge gestures layout commands ros)
    ament_add_pytest_test(${folder} tests/${folder} TIMEOUT 1800
      APPEND_ENV PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/tests WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  endforeach()
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
