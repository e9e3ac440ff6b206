# The shipped gesture model, on simulated people and things. It was trained with --motions.
task: gesture_streams
schedule: {steps: 13300, batch: 16, learning_rate: 0.003, cool_down: 0.6, averaged: 0.02}
