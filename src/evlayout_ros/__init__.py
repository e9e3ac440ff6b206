"""Room layout after Ev-Layout: representations, network, tracker, simulated rooms and node."""
