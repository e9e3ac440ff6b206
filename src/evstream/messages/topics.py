"""The sensors' topics, and ROS's own. Each task lists its topics itself."""

from evstream.messages.common import Topic

EVENTS = Topic("event_camera/events", "event_camera_msgs/msg/EventPacket")
IMU = Topic("event_camera/imu", "sensor_msgs/msg/Imu")
ILLUMINANCE = Topic("event_camera/illuminance", "sensor_msgs/msg/Illuminance")
EVENT_CAMERA_INFO = Topic("event_camera/camera_info", "sensor_msgs/msg/CameraInfo", latched=True)
RGB_IMAGE = Topic("camera/image_raw", "sensor_msgs/msg/Image")
COMPRESSED_RGB_IMAGE = Topic("camera/image_raw/compressed", "sensor_msgs/msg/CompressedImage")
RGB_CAMERA_INFO = Topic("camera/camera_info", "sensor_msgs/msg/CameraInfo")
TF = Topic("/tf", "tf2_msgs/msg/TFMessage")
TF_STATIC = Topic("/tf_static", "tf2_msgs/msg/TFMessage", latched=True)
CLOCK = Topic("/clock", "rosgraph_msgs/msg/Clock")
DIAGNOSTICS = Topic("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray")


def are_siblings(one: str, other: str) -> bool:
    """Whether two topics' names lie side by side, as those of one driver do."""
    return one.removesuffix("/compressed").rpartition("/")[0] == other.removesuffix("/compressed").rpartition("/")[0]
