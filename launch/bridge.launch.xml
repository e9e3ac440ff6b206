<!-- The bridge alone. -->
<launch>
  <group>
    <include file="$(find-pkg-share event_perception)/launch/check.launch.xml"/>
    <node pkg="event_perception" exec="bridge_node" name="bridge" namespace="$(var namespace)"
          output="screen" respawn="true" respawn_delay="1.0">
      <param from="$(var checked)/bridge.yaml"/>
    </node>
  </group>
</launch>
