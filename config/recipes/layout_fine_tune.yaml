# Adapts the shipped model, or the one that --from names, to labelled recordings: --data DIR.
task: layout
fine_tune: true
schedule: {steps: 600, batch: 12, learning_rate: 0.0005, warm_up_steps: 20, cool_down: 0.8}
