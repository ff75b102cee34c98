"""What a platform implements, and the shapes that it sends and hears."""
