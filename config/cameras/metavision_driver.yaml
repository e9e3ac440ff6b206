# A Prophesee camera behind metavision_driver, which publishes no CameraInfo. Launch with source:=topics.
# For your lens, copy this file and set calibration or focal_length_mm. For an IMU beside it, set imu_pose.
/**:
  ros__parameters:
    pixel_pitch_um: 4.86  # An IMX636, as in the EVK4.
