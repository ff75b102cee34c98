"""What a call would destroy, weighed against what is on the disk."""
