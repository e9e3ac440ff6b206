based_on: sl_animals_4
dataset: sl_animals_3
