<?xml version="1.0"?>
<package format="3">
  <name>event_camera_msgs</name>
  <version>0.0.0</version>
  <description>A stand-in, built only where the released event_camera_msgs is missing.</description>
  <maintainer email="maintainers@example.org">The event_perception maintainers</maintainer>
  <license>Apache-2.0</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export><build_type>ament_cmake</build_type></export>
</package>
