# iniVation DAVIS346 (346x260), with its own frames and IMU.
# For your lens, copy this file and set calibration or focal_length_mm.
bridge:
  ros__parameters:
    source: camera
    pixel_pitch_um: 18.5
