# One face of an upright wall. Its room lies to the left of the way from start to end.
uint32 id                  # Lasts while the wall is in the plan.
geometry_msgs/Point start  # On the floor. Walls that meet in a corner share that point.
geometry_msgs/Point end    # A wall runs on through its doorways.
float32 uncertainty        # A standard deviation of its place, across its length.
