# The Ev-Layout paper's rig: an EVK4, an RGB camera 3 cm beside it, a WHEELTEC N100 behind them and a
# light probe. The paper gives no more than that, so copy this file and measure your own poses.
bridge:
  ros__parameters:
    source: camera
    pixel_pitch_um: 4.86
    rate_limit: 20000000.0
    imu_port: /dev/ttyUSB0  # Better: its name under /dev/serial/by-id.
    imu_pose: "-0.05 0 0 0 0 0"
    rgb_pose: "0 -0.03 0 -1.5708 0 -1.5708"
    light_meter: modbus
    light_device: /dev/ttyUSB1
