# The parameters that people change most, at their defaults. Copy this file and pass it as
# params_file:= or --params-file. docs/nodes.md lists them all.
bridge:
  ros__parameters:
    calibration: ""
    imu_pose: ""
    publish_tf: true

gesture:
  ros__parameters:
    threshold: 0.8
    rotation: 0
    mirrored: false
    region_of_interest: ""
    max_turn_rate: 0.2

layout:
  ros__parameters:
    threshold: 0.4
    detection_rate: 30.0
    camera_height: 0.0
