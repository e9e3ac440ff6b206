# A model like the shipped one, on simulated people and things. Give it --motions.
task: gesture_streams
schedule: {steps: 15600, batch: 16, learning_rate: 0.003, cool_down: 0.6, averaged: 0.02}
