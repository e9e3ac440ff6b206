# Prophesee EVK4 (IMX636, 1280x720).
# For your lens, copy this file and set calibration or focal_length_mm.
bridge:
  ros__parameters:
    source: camera
    pixel_pitch_um: 4.86
    rate_limit: 20000000.0  # What both nodes hold on two cores.
