based_on: dvs128_11
dataset: sl_animals_4
preprocessing: {window_us: 48000, growth_us: 24000, bins: 3}
