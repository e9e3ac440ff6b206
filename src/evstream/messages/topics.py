"""Every topic that the package publishes."""

from evstream.messages.common import Topic

EVENTS = Topic("event_camera/events", "event_camera_msgs/msg/EventPacket")
IMU = Topic("event_camera/imu", "sensor_msgs/msg/Imu")
ILLUMINANCE = Topic("event_camera/illuminance", "sensor_msgs/msg/Illuminance")
EVENT_CAMERA_INFO = Topic("event_camera/camera_info", "sensor_msgs/msg/CameraInfo", latched=True)
RGB_IMAGE = Topic("camera/image_raw", "sensor_msgs/msg/Image")
RGB_CAMERA_INFO = Topic("camera/camera_info", "sensor_msgs/msg/CameraInfo")
TF_STATIC = Topic("/tf_static", "tf2_msgs/msg/TFMessage", latched=True)
CLOCK = Topic("/clock", "rosgraph_msgs/msg/Clock")
DIAGNOSTICS = Topic("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray")

GESTURE_EVENTS = Topic("gesture/events", "event_perception/msg/Gesture")
GESTURE_LABEL = Topic("gesture/label", "std_msgs/msg/String")
GESTURE_SCORES = Topic("gesture/scores", "vision_msgs/msg/Classification")
GESTURE_IMAGE = Topic("gesture/image", "sensor_msgs/msg/Image")
WIREFRAME = Topic("layout/wireframe", "event_perception/msg/Layout")
MARKERS = Topic("layout/markers", "visualization_msgs/msg/MarkerArray", latched=True)
LAYOUT_IMAGE = Topic("layout/image", "sensor_msgs/msg/Image")
TRUE_GESTURES = Topic("truth/gestures", GESTURE_EVENTS.type)
TRUE_LAYOUT = Topic("truth/layout", WIREFRAME.type)
