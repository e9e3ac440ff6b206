# iniVation DVXplorer (640x480), with its own IMU.
# For your lens, copy this file and set calibration or focal_length_mm.
bridge:
  ros__parameters:
    source: camera
    pixel_pitch_um: 9.0
