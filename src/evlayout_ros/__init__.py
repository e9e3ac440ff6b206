"""Room layout after Ev-Layout: representations, network, room model, simulated rooms and node."""
