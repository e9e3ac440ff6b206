uint32 id                     # That of the floor line that the wall stands on.
geometry_msgs/Vector3 normal  # A unit vector from the wall into the room.
float32 distance              # Metres from the camera to the wall's plane.
