# A door's frame in a wall. The door may be open or shut.
uint32 id                     # Lasts while the doorway is in the plan.
uint32 wall_id
geometry_msgs/Point centre    # On the floor.
geometry_msgs/Vector3 normal  # A unit vector from the doorway into its wall's room.
float32 width
float32 height
