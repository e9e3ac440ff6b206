# Sent once when a gesture starts and once when it ends.
uint8 STARTED=0
uint8 ENDED=1

std_msgs/Header header               # When the start or the end was recognised.
uint32 id                            # The same for a start and its end.
string label
float32 score                        # At the end, the highest that the gesture reached.
uint8 state
builtin_interfaces/Time onset        # When the movement was first seen.
sensor_msgs/RegionOfInterest region  # Where, in the event camera's pixels.
