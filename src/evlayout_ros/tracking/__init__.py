"""How the camera turns, and which way is up."""
