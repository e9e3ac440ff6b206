based_on: dvs128_11
dataset: dvs128_10
