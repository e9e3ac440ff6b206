"""The gesture node's topics, and that of its ground truth."""

from evstream.messages.common import Topic

GESTURE_EVENTS = Topic("gesture/events", "event_perception/msg/Gesture")
GESTURE_LABEL = Topic("gesture/label", "std_msgs/msg/String")
GESTURE_SCORES = Topic("gesture/scores", "vision_msgs/msg/Classification")
GESTURE_PEOPLE = Topic("gesture/people", "vision_msgs/msg/Detection2DArray")
GESTURE_IMAGE = Topic("gesture/image", "sensor_msgs/msg/Image")
TRUE_GESTURES = Topic("truth/gestures", GESTURE_EVENTS.type)
