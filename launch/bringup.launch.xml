<!-- Everything: the bridge, both perception nodes, and optionally a recorder and RViz. -->
<launch>
  <group>
    <include file="$(find-pkg-share event_perception)/launch/check.launch.xml"/>

    <!-- Humble cannot compare text. So each value becomes part of a variable's name, which is then looked up. -->
    <let name="source_is_$(var source)" value="true"/>
    <let name="record_is_$(var record)" value="true"/>

    <node pkg="event_perception" exec="bridge_node" name="bridge" namespace="$(var namespace)"
          output="screen" respawn="true" respawn_delay="1.0" unless="$(var source_is_topics false)">
      <param from="$(var checked)/user.yaml"/>
      <param from="$(var checked)/bridge.yaml"/>
    </node>
    <node pkg="event_perception" exec="gesture_node" name="gesture" namespace="$(var namespace)"
          output="screen" respawn="true" respawn_delay="1.0" if="$(var gesture)">
      <param from="$(var checked)/user.yaml"/>
      <param from="$(var checked)/gesture.yaml"/>
    </node>
    <node pkg="event_perception" exec="layout_node" name="layout" namespace="$(var namespace)"
          output="screen" respawn="true" respawn_delay="1.0" if="$(var layout)">
      <param from="$(var checked)/user.yaml"/>
      <param from="$(var checked)/layout.yaml"/>
    </node>
    <node pkg="event_perception" exec="recorder_node" name="recorder" namespace="$(var namespace)"
          output="screen" unless="$(var record_is_ false)">
      <param from="$(var checked)/user.yaml"/>
      <param from="$(var checked)/recorder.yaml"/>
    </node>
    <node pkg="rviz2" exec="rviz2" name="rviz" namespace="$(var namespace)" if="$(var rviz)"
          args="-d $(find-pkg-share event_perception)/config/perception.rviz -f $(var namespace)/layout_origin">
      <param from="$(var checked)/rviz.yaml"/>
    </node>
  </group>
</launch>
