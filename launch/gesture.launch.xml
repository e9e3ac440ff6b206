<!-- The gesture node, without the layout node. -->
<launch>
  <group>
    <arg name="source" default="topics" description="By default another process's topics; anything else starts the bridge"/>
    <let name="gesture" value="true"/>
    <let name="layout" value="false"/>
    <include file="$(find-pkg-share event_perception)/launch/bringup.launch.xml"/>
  </group>
</launch>
