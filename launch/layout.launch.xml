<!-- The layout node, without the gesture node. -->
<launch>
  <group>
    <arg name="source" default="topics" description="By default another process's topics; anything else starts the bridge"/>
    <let name="gesture" value="false"/>
    <let name="layout" value="true"/>
    <include file="$(find-pkg-share event_perception)/launch/bringup.launch.xml"/>
  </group>
</launch>
