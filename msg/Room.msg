# A room or a corridor of a FloorPlan.
uint32 id               # Lasts while the room is in the plan.
uint32[] wall_ids       # Counter-clockwise.
float32 ceiling_height  # Above the floor.
bool closed             # It has been seen all round, so its walls are its outline.
