"""The bridge node and its sources: recordings, cameras, an IMU and light meters."""
