# The walls that have been seen, from above. Each message replaces the last, and one without walls withdraws the plan.
# Metres are in header.frame_id, which is level, with z up. What has not been seen is left out.
std_msgs/Header header
bool degraded           # As in Layout: the camera may not be where the plan has it.
float32 ceiling_height  # Above the floor, in the room that the camera is in.
PlanWall[] walls
Doorway[] doorways
Room[] rooms
