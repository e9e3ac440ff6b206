"""What the nodes share: parameters, lifecycle, the event subscription and diagnostics."""
