"""What the bridge reads: recordings, cameras, other drivers' topics and serial sensors."""
