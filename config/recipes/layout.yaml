# The layout's window network and a room network, on simulated turns. docs/layout-model.md says what the shipped model kept.
task: layout
network: {room_width: 16}
schedule: {steps: 30000, batch: 16, learning_rate: 0.003, cool_down: 0.6, averaged: 0.03}
windows_per_turn: 8
turns_per_panorama: 6
