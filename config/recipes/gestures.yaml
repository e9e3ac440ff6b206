# The shipped gesture model, on simulated people.
task: gesture_streams
schedule: {steps: 7050, batch: 12, learning_rate: 0.003, cool_down: 0.6}
