"""From events to the network's input."""
