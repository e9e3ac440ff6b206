"""From samples to packets on the wire, and back to one stream on one clock."""
