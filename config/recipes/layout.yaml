# The shipped layout model, on simulated rooms. It was trained with --scenery, on a GPU.
task: layout
network:
  widths: [32, 64, 128]
  attention_blocks: [0, 1, 3]
  local_blocks: [1, 2, 1]
  line_features: 13
  room_width: 32
schedule: {steps: 15000, batch: 200, learning_rate: 0.004, cool_down: 0.6, averaged: 0.03}
