"""Events, codecs, recordings, clocks and the simulated sensor. Nothing here needs ROS."""
