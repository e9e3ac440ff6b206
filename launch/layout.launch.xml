<!-- The layout node alone, on another process's topics. -->
<launch>
  <group>
    <arg name="source" default="topics"/>
    <arg name="layout" default="true"/>
    <include file="$(find-pkg-share event_perception)/launch/check.launch.xml"/>
    <node pkg="event_perception" exec="layout_node" name="layout" namespace="$(var namespace)"
          output="screen" respawn="true" respawn_delay="1.0">
      <param from="$(var checked)/layout.yaml"/>
    </node>
  </group>
</launch>
