"""What runs inside a worker process. It is all part of a result's key."""
