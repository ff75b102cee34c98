"""What a call would destroy, what that loses, and whose work it is."""
