"""ROS messages without rclpy: the same code fills topics and bags."""
