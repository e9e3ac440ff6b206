# The Ev-Layout paper's network, on labelled recordings (--data) or on simulated rooms.
task: layout
imagenet: timm/swin_tiny_patch4_window7_224.ms_in1k
preprocessing: {kind: voxel_grid, side: 256, bins: 5, est_steps: 17, window_us: 10000}
network:
  backbone: swin_unet
  widths: [96, 192, 384, 768]
  windows: [8, 8, 8, 8]
  attention_blocks: [2, 2, 2, 2]
  local_blocks: [0, 0, 0, 0]
  decoder_attention_blocks: [2, 2, 2]
  decoder_local_blocks: [0, 0, 0]
  expansion: 4
  swin_layers: true
  fusion_width: 64
  wide_heads: true
  hawp: true
  line_features: 128
  classifier_width: 1024
  relation_blocks: 0
  int8: false
schedule: {steps: 300000, batch: 48, optimiser: adamw, learning_rate: 0.0004, weight_decay: 0.0, cool_down: 0.05}
