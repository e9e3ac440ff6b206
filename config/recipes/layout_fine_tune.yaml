# Adapts a model like the shipped one to labelled recordings: --from MODEL --data DIR.
task: layout
schedule: {steps: 600, batch: 12, learning_rate: 0.0005, warm_up_steps: 20, cool_down: 0.8}
