"""The layout node's topics, and that of its ground truth."""

from evstream.messages.common import Topic

WIREFRAME = Topic("layout/wireframe", "event_perception/msg/Layout")
PLAN = Topic("layout/plan", "event_perception/msg/FloorPlan", latched=True)
MARKERS = Topic("layout/markers", "visualization_msgs/msg/MarkerArray", latched=True)
LAYOUT_IMAGE = Topic("layout/image", "sensor_msgs/msg/Image")
TRUE_LAYOUT = Topic("truth/layout", WIREFRAME.type)
