<!-- The gesture node alone, on another process's topics. -->
<launch>
  <group>
    <arg name="source" default="topics"/>
    <arg name="gesture" default="true"/>
    <include file="$(find-pkg-share event_perception)/launch/check.launch.xml"/>
    <node pkg="event_perception" exec="gesture_node" name="gesture" namespace="$(var namespace)"
          output="screen" respawn="true" respawn_delay="1.0">
      <param from="$(var checked)/gesture.yaml"/>
    </node>
  </group>
</launch>
