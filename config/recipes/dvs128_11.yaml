# The Event Transformer paper's settings, on DVS128 Gesture with its class of other gestures.
task: gesture_clips
dataset: dvs128_11
preprocessing:
  window_us: 24000
  growth_us: 12000
  longest_us: 240000
  bins: 2
  patch: 6
  active_percent: 7.5
  least_patches: 16
  most_tokens: 2000
  focus: false
  grid: [128, 128]
network:
  width: 128
  token_width: 96
  position_bands: 16
  latents: 96
  heads: 4
  self_attention_blocks: 2
  dropout: 0.1
  forgetting: false
  int8: true
schedule: {batch: 128, optimiser: adamw, learning_rate: 0.001, weight_decay: 0.01, one_cycle: true, averaged: 0.2, clip_norm: 0.5}
epochs: 240
crop_us: 504000
smallest_crop: 0.75
dropped_tokens: 0.1
repeats: 2
