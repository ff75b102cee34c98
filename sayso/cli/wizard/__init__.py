"""`sayso setup`, the wizard. One file a step."""
