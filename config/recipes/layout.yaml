# The shipped layout model, on simulated rooms. It was trained with --scenery.
task: layout
schedule: {steps: 10500, batch: 12, learning_rate: 0.003, cool_down: 0.6}
