<!-- The bridge alone. -->
<launch>
  <group>
    <let name="gesture" value="false"/>
    <let name="layout" value="false"/>
    <include file="$(find-pkg-share event_perception)/launch/bringup.launch.xml"/>
  </group>
</launch>
