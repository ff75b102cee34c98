"""The engine's words: a call, its acts, the findings about them, and the verdict."""
