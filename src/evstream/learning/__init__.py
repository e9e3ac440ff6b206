"""What gestures and layout share for training a network and for loading one."""
