"""What the words of a program that Sayso does not know give away: a command that it runs, or a verb that destroys."""
