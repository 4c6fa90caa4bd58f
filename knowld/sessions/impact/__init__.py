"""What each session has read, what has changed under it since, and the gate on writes that rest on that."""
