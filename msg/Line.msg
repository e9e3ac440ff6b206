uint32 id                  # Lasts while the line is tracked.
string kind                # wall, floor, ceiling, window or door
float32 score
float32[2] start_pixel     # x, y from the picture's top left corner.
float32[2] end_pixel
geometry_msgs/Point start  # Metres; NaN where unknown.
geometry_msgs/Point end
