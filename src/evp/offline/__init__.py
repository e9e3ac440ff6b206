"""The nodes' algorithms over a recording, without ROS."""
