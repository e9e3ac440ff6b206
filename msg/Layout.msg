# A room's wireframe at header.stamp. Metres are in header.frame_id.
uint8 IMAGE_PLANE=0  # Only pixels are known.
uint8 METRIC=1       # Floor lines and what stands on them are also given in metres.

std_msgs/Header header
uint32 width         # The event camera's size, which all pixels refer to.
uint32 height
uint8 geometry
bool degraded        # A sensor that was in use is missing, or work is being skipped.
Line[] lines
Junction[] junctions
Wall[] walls
