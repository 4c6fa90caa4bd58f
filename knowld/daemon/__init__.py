"""Process lifecycle, the socket and dispatch."""
