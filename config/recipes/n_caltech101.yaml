based_on: asl_dvs
dataset: n_caltech101
crop_us: 300000
