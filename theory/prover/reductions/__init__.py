"""Each kind of object has one reduction to claims about numbers, behind the interface in `interface`."""
