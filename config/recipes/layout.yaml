# The shipped layout model, on simulated rooms. It was trained with --scenery.
task: layout
schedule: {steps: 15000, batch: 20, learning_rate: 0.003, cool_down: 0.6, averaged: 0.03}
windows_per_view: 5
