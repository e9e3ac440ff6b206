# One window of 100 ms per clip.
based_on: dvs128_11
dataset: asl_dvs
preprocessing: {window_us: 100000, growth_us: 100000, longest_us: 100000, grid: [240, 180]}
crop_us: 100000
