<!-- The arguments that every launch file takes, and the check that runs before any node starts. -->
<launch>
  <arg name="source" default="" description="A recording, camera, legacy, demo, or topics to start no bridge"/>
  <arg name="gesture" default="true" description="Start the gesture node"/>
  <arg name="layout" default="true" description="Start the layout node"/>
  <arg name="rviz" default="false" description="Start RViz"/>
  <arg name="namespace" default="" description="For every node and topic; it also prefixes the frames"/>
  <arg name="params_file" default="" description="Parameters to change, or the name of a preset in config/cameras"/>
  <arg name="gesture_model" default="" description="Instead of the shipped model"/>
  <arg name="layout_model" default="" description="Instead of the shipped model"/>
  <arg name="rate" default="" description="A recording's speed"/>
  <arg name="loop" default="" description="Start a recording again when it ends"/>
  <arg name="bag_topic" default="" description="The event topic, in a bag that has several"/>
  <arg name="time_unit" default="" description="s, ms, us or ns, where a recording does not say or is wrong"/>
  <arg name="size" default="" description="The sensor, such as 346x260, where a recording does not say or is wrong"/>
  <arg name="record" default="" description="A new folder for a bag of the sensors and the results"/>
  <arg name="use_sim_time" default="" description="Follow /clock, which the bridge then publishes for a recording"/>

  <arg name="events_topic" default="event_camera/events" description="Remaps event_camera/events"/>
  <arg name="imu_topic" default="event_camera/imu" description="Remaps event_camera/imu"/>
  <arg name="illuminance_topic" default="event_camera/illuminance" description="Remaps event_camera/illuminance"/>
  <arg name="camera_info_topic" default="event_camera/camera_info" description="Remaps event_camera/camera_info"/>
  <arg name="image_topic" default="camera/image_raw" description="Remaps camera/image_raw"/>
  <arg name="rgb_info_topic" default="camera/camera_info" description="Remaps camera/camera_info"/>
  <set_remap from="event_camera/events" to="$(var events_topic)"/>
  <set_remap from="event_camera/imu" to="$(var imu_topic)"/>
  <set_remap from="event_camera/illuminance" to="$(var illuminance_topic)"/>
  <set_remap from="event_camera/camera_info" to="$(var camera_info_topic)"/>
  <set_remap from="camera/image_raw" to="$(var image_topic)"/>
  <set_remap from="camera/camera_info" to="$(var rgb_info_topic)"/>

  <!-- Through the environment, no path needs quoting. -->
  <set_env name="EVP_SOURCE" value="$(var source)"/>
  <set_env name="EVP_GESTURE" value="$(var gesture)"/>
  <set_env name="EVP_LAYOUT" value="$(var layout)"/>
  <set_env name="EVP_NAMESPACE" value="$(var namespace)"/>
  <set_env name="EVP_PARAMS_FILE" value="$(var params_file)"/>
  <set_env name="EVP_GESTURE_MODEL" value="$(var gesture_model)"/>
  <set_env name="EVP_LAYOUT_MODEL" value="$(var layout_model)"/>
  <set_env name="EVP_RATE" value="$(var rate)"/>
  <set_env name="EVP_LOOP" value="$(var loop)"/>
  <set_env name="EVP_BAG_TOPIC" value="$(var bag_topic)"/>
  <set_env name="EVP_TIME_UNIT" value="$(var time_unit)"/>
  <set_env name="EVP_SIZE" value="$(var size)"/>
  <set_env name="EVP_RVIZ" value="$(var rviz)"/>
  <set_env name="EVP_RECORD" value="$(var record)"/>
  <set_env name="EVP_USE_SIM_TIME" value="$(var use_sim_time)"/>

  <!-- Nodes respawn, so a bad source or model has to stop the launch here. -->
  <let name="checked" value="$(command '$(find-pkg-prefix event_perception)/bin/evp check' warn)"/>
  <set_env name="EVP_LAUNCH_FOLDER" value="$(var checked)"/>
</launch>
