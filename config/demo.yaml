# What the demo's rig would set. The demo is rendered from this height.
layout:
  ros__parameters:
    camera_height: 1.4
