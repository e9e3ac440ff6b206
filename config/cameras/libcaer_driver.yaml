# An iniVation camera behind libcaer_driver, which publishes no TF. Launch with source:=topics, and for a
# DAVIS's pictures with image_topic:=event_camera/image_raw.
# For your lens, copy this file and set calibration or focal_length_mm.
/**:
  ros__parameters:
    imu_pose: "0 0 0 -1.5707963 0 1.5707963"  # The built-in IMU.
    pixel_pitch_um: 18.5  # A DAVIS. A DVXplorer has 9.0.
