uint32 id                     # Lasts while the junction is tracked.
string kind                   # intersection or endpoint
float32 score
float32[2] pixel              # x, y from the picture's top left corner.
geometry_msgs/Point position  # Metres; NaN where unknown.
