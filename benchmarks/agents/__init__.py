"""How often one model finishes multi-step work, with react-graph and with its peers."""
