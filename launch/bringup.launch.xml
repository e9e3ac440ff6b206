<!-- Everything: the bridge, both perception nodes, and optionally a recorder and RViz. -->
<launch>
  <group>
    <arg name="gesture" default="true" description="Start the gesture node"/>
    <arg name="layout" default="true" description="Start the layout node"/>
    <arg name="rviz" default="false" description="Start RViz"/>
    <include file="$(find-pkg-share event_perception)/launch/check.launch.xml"/>

    <include file="$(find-pkg-share event_perception)/launch/bridge.launch.xml"
             if="$(not-equals $(var source) topics)"/>
    <include file="$(find-pkg-share event_perception)/launch/gesture.launch.xml" if="$(var gesture)"/>
    <include file="$(find-pkg-share event_perception)/launch/layout.launch.xml" if="$(var layout)"/>

    <!-- ros2 launch does not read two quotes as empty text, so both sides carry a prefix. -->
    <node pkg="event_perception" exec="recorder_node" name="recorder" namespace="$(var namespace)"
          output="screen" if="$(not-equals to:$(var record) to:)">
      <param from="$(var checked)/recorder.yaml"/>
    </node>
    <node pkg="rviz2" exec="rviz2" name="rviz" namespace="$(var namespace)" if="$(var rviz)"
          args="-d $(find-pkg-share event_perception)/config/perception.rviz -f $(var namespace)/event_camera_link">
      <param from="$(var checked)/rviz.yaml"/>
    </node>
  </group>
</launch>
