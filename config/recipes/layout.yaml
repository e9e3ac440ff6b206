# The shipped layout model, on simulated rooms. It was trained on a GPU, with --scenery and --set schedule.batch=200.
task: layout
network: {room_width: 24}
schedule: {steps: 15000, batch: 30, learning_rate: 0.004, cool_down: 0.6, averaged: 0.03}
